"""The frame of report.html, and the parts that every report is made of."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import NamedTuple

from mr_algos import __version__
from mr_algos.report.colours import colour
from mr_algos.report.markup import Content, Html, tag
from mr_algos.report.terminal import Summary, counted, percent, shortened

MOST_ROWS = 100
_LONGEST_NAME = 80
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Headline(NamedTuple):
    value: str
    caption: str
    remark: str = ""


def tally(count: int, noun: str, remark: str = "") -> Headline:
    return Headline(f"{count:,}", counted(count, noun).partition(" ")[2], remark)


def page(
    algorithm: str, title: Content, headlines: Iterable[Headline], sections: Content, facts: Mapping[str, str]
) -> str:
    """A whole page. It loads nothing and runs nothing."""
    head = [
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", f"{algorithm}: {next(iter(facts.values()))}"),
        tag("style", Html(files(__package__).joinpath("page.css").read_text(encoding="utf-8"))),
    ]
    tiles = [tag("div", tag("b", h.value), tag("span", h.caption), tag("small", h.remark)) for h in headlines]
    about = tag("dl", ([tag("dt", term), tag("dd", fact)] for term, fact in facts.items()))
    body = tag(
        "main",
        tag("header", tag("p.algorithm", algorithm), tag("h1", title), tag("div.headlines", tiles)),
        sections,
        section("About this run", "", about),
        tag("footer", f"Made by mr_algos {__version__}. summary.json, beside this page, has the figures in full."),
    )
    return "<!doctype html>\n" + tag("html", tag("head", head), tag("body", body), lang="en") + "\n"


def section(title: str, explanation: Content, *content: Content) -> Html:
    return tag("section", tag("h2", title), explanation and tag("p", explanation), content)


def work_facts(summary: Summary) -> dict[str, str]:
    skipped = {"Rows skipped": f"{summary['skipped']:,}"} if summary["skipped"] else {}
    return {"Rows": f"{summary['rows']:,}", **skipped, "Passes": f"{summary['passes']:,}"}


def agreement(summary: Summary) -> list[Headline]:
    """How well clusters match the labels, if there were any."""
    if "adjusted_rand_index" not in summary:
        return []
    remark = "adjusted Rand index: 1 is perfect, 0 is chance"
    return [Headline(f"{summary['adjusted_rand_index']:.3f}", "agreement with the labels", remark)]


def named(name: str, room: int = _LONGEST_NAME) -> Html:
    """A user's name for something, kept from turning round the text beside it. A long one is whole in its tooltip."""
    short = shortened(name, room)
    return tag("bdi", short, title="" if short == name else shortened(name, 5 * _LONGEST_NAME))


def file_named(name: str) -> Html:
    return named(name.rpartition("/")[2])


def chip(name: str, tint: str) -> Html:
    return tag("span.chip", tag("i", style=f"background:{tint}"), named(name))


def bar(*parts: tuple[float, str]) -> Html:
    """Shares of a full bar, each in a colour."""
    return tag("span.bar", (tag("i", style=f"width:{share:.1%};background:{tint}") for share, tint in parts))


def table(header: Sequence[Content], rows: Iterable[Content], kind: str = "plain") -> Html:
    """`rows` hold whole cells. A wide table scrolls by itself."""
    head = tag("thead", tag("tr", (tag("th", name, scope="col") for name in header)))
    return tag("div.scroll", tag(f"table.{kind}", head, tag("tbody", (tag("tr", row) for row in rows))), tabindex="0")


def cells(name: Content, *values: Content) -> list[Html]:
    return [tag("th", name, scope="row"), *(tag("td", value) for value in values)]


def left_out(count: int, shown: int, where: str = "summary.json") -> Html | None:
    return tag("p.remark", f"{count - shown:,} more are in {where}.") if count > shown else None


def largest(sizes: Sequence[int], most: int = MOST_ROWS) -> list[int]:
    """The places of the largest few, in their own order."""
    return sorted(sorted(range(len(sizes)), key=lambda place: -sizes[place])[:most])


def sizes_table(noun: str, sizes: Mapping[str, int], tints: Sequence[str] = ()) -> list[Html | None]:
    names, counts = list(sizes), list(sizes.values())
    tints, most, total = tints or [colour(place) for place in range(len(names))], max(counts), sum(counts)
    rows = [
        cells(
            chip(names[n], tints[n]), f"{counts[n]:,}", percent(counts[n] / total, 1), bar((counts[n] / most, tints[n]))
        )
        for n in largest(counts)
    ]
    return [table([noun, "Rows", "Share", ""], rows, "sizes"), left_out(len(names), len(rows))]
