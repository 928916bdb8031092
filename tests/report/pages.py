"""Reads a report.html back, as a browser would."""

from base64 import b64decode
from html.parser import HTMLParser
from io import BytesIO

from matplotlib.image import imread


class Element:
    def __init__(self, name, attributes):
        self.name, self.attributes, self.children = name, dict(attributes), []

    @property
    def text(self):
        return "".join(child if isinstance(child, str) else child.text for child in self.children)

    @property
    def style(self):
        return dict(part.split(":") for part in self.attributes.get("style", "").split(";") if part)

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def all(self, selector):
        name, _, kind = selector.partition(".")
        found = [element for element in self.walk() if element.name == name]
        return [element for element in found if not kind or kind in element.attributes.get("class", "").split()]

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def section(self, title):
        (found,) = (section for section in self.all("section") if section.texts("h2") == [title])
        return found

    def rows(self):
        """The cells of the first table's body."""
        return [[cell.text for cell in row.children] for row in self.all("tbody")[0].children]

    def headlines(self):
        return {tile.texts("span")[0]: tile.texts("b")[0] for tile in self.all("div.headlines")[0].children}

    def colour_at(self, x, y):
        """The colour (red, green, blue from 0 to 255) of a figure, at values read off its own printed ticks."""
        places = []
        for value, kind, side in (x, "span.x", "left"), (y, "span.y", "bottom"):
            (a, at_a), *_, (b, at_b) = ((float(t.text), float(t.style[side][:-1]) / 100) for t in self.all(kind))
            places.append(at_a + (value - a) / (b - a) * (at_b - at_a))
        pixels = imread(BytesIO(b64decode(self.all("img")[0].attributes["src"].partition(",")[2])))
        return pixels[int((1 - places[1]) * len(pixels)), int(places[0] * pixels.shape[1]), :3] * 255


class _Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", [])]

    def handle_starttag(self, name, attributes):
        self.open[-1].children.append(element := Element(name, attributes))
        self.open += [element] * (name not in ("img", "meta"))

    def handle_endtag(self, name):
        assert self.open.pop().name == name

    def handle_data(self, text):
        self.open[-1].children.append(text)


def read_page(outcome):
    reader = _Reader()
    reader.feed((outcome.folder / "report.html").read_text(encoding="utf-8"))
    (root,) = reader.open
    return root
