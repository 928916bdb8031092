"""HTML in which users' text stays text: any string that is not marked as `Html` is escaped."""

import re
from collections.abc import Iterable
from html import escape
from typing import TypeAlias

from mr_algos.report.terminal import one_line


class Html(str):
    """Markup that is safe as it stands. Joining or formatting it gives a plain string, which is escaped again."""


Content: TypeAlias = "str | Iterable[Content] | None"

_VOID = {"img", "meta"}
_RIGHT_TO_LEFT = re.compile(r"({0}+(?: +{0}+)*)".format(r"[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u200c]"))


def markup(content: Content) -> Html:
    if isinstance(content, str):
        return content if isinstance(content, Html) else Html(escape(one_line(content)))
    return Html("".join(map(markup, content or ())))


def tag(selector: str, *content: Content, **attributes: str) -> Html:
    """An element, named as in CSS: `td.name.wide`. Empty attributes are left out."""
    name, *classes = selector.split(".")
    given = {"class": " ".join(classes), **attributes}
    start = "".join(f' {key.replace("_", "-")}="{markup(value)}"' for key, value in given.items() if value)
    return Html(f"<{name}{start}>" if name in _VOID else f"<{name}{start}>{markup(content)}</{name}>")


def formula(text: str) -> Html:
    """A rule or test. Arabic or Hebrew names in it are isolated, or they would turn its signs and numbers round."""
    return markup(tag("bdi", part) if n % 2 else part for n, part in enumerate(_RIGHT_TO_LEFT.split(text)))
