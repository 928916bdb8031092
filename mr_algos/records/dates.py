"""Dates and times, as ISO spells them and as spreadsheets do."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

_ISO = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_EITHER_ORDER = r"(\d\d?)[/-](\d\d?)[/-]\d{4}|(\d\d?)/(\d\d?)/\d\d"
_SPELT = re.compile(
    rf"(?P<day>{_EITHER_ORDER}|\d{{4}}[/.-]\d\d?[/.-]\d\d?|\d\d?\.\d\d?\.\d{{4}}"
    rf"|\d\d?[ -]{_MONTH}[ -](?:\d\d){{1,2}}|{_MONTH} \d\d?,? \d{{4}})"
    r"(?:,? (?P<hours>[01]?\d|2[0-3]):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?(?: ?(?P<half>[ap])m)?)?",
    re.IGNORECASE | re.ASCII,
)
_DATE = re.compile(f"{_ISO}|{_SPELT.pattern}", _SPELT.flags)


def is_date(cell: str) -> bool:
    return _DATE.fullmatch(cell) is not None


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """What dates such as 30/09/2024 show of their order, if they show anything and agree."""
    pairs = [
        [int(number) for number in match.groups() if number] for c in cells if (match := re.match(_EITHER_ORDER, c))
    ]
    shown = {first > 12 for first, second in pairs if max(first, second) > 12}
    return shown.pop() if len(shown) == 1 else None


@lru_cache(maxsize=1 << 14)
def _day(text: str, day_first: bool | None) -> datetime:
    words = re.sub(r"(?i)([a-z]{3})[a-z]*", r"\1", " ".join(re.split(r"[ /.,-]+", text)))
    orders = ["%d %b", "%b %d", "%d %m"]
    if re.fullmatch(_EITHER_ORDER, text):
        orders = {True: ["%d %m"], False: ["%m %d"], None: ["%d %m", "%m %d"]}[day_first]
    readings = set()
    for form in ["%Y %m %d", *(f"{order} {year}" for order in orders for year in ("%Y", "%y"))]:
        with suppress(ValueError):
            readings.add(datetime.strptime(words, form))
    (day,) = readings
    return day


def seconds_of(cell: str, day_first: bool | None) -> float:
    """Seconds since 1970. A time with no zone is in UTC. Raises ValueError unless there is just one reading."""
    if match := _SPELT.fullmatch(cell):
        hours, minutes, seconds = (float(match[part] or 0) for part in ("hours", "minutes", "seconds"))
        hours = hours % 12 + 12 * (match["half"] in "pP") if match["half"] else hours
        moment = _day(match["day"], day_first) + timedelta(hours=hours, minutes=minutes, seconds=seconds)
    else:
        moment = datetime.fromisoformat(cell)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
