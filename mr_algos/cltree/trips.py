"""The Porto taxi table (ECML/PKDD 2015): what a trip's time and track say about it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.arrays import Floats, Ints

DERIVED = ("hour", "weekday", "origin_lon", "origin_lat", "destination_lon", "destination_lat", "minutes")
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
SECONDS_PER_POINT = 15
HOUR, DAY = 3600, 86_400
LAST_SECOND = 253_402_300_799  # of the year 9999

_NUMBER = r"-?\d{1,3}(?:\.\d+)?"
_POINT = rf"\[ *(?P<lon>{_NUMBER}) *, *(?P<lat>{_NUMBER}) *\]"
_END_BYTES = 64  # room for one point


def summer_shift(seconds: Ints) -> Ints:
    """Porto's clocks against UTC: an hour ahead from 01:00 UTC on the last Sunday of March to that of October."""
    months = seconds.astype("datetime64[s]").astype("datetime64[Y]").astype("datetime64[M]")
    januaries, which = np.unique(months, return_inverse=True)
    start, end = (
        np.busday_offset((januaries + month).astype("datetime64[D]") - 1, 0, "backward", "Sun").astype(np.int64)[which]
        for month in (3, 10)
    )
    return np.where((start * DAY + HOUR <= seconds) & (seconds < end * DAY + HOUR), HOUR, 0)


def derive(timestamps: Floats, tracks: pa.Array) -> list[pa.Array]:
    """The DERIVED columns, from seconds since 1970 and tracks such as `[[-8.6,41.1],[-8.7,41.2]]`.

    What an absent time or an empty track cannot give is null.
    """
    unknown = ~((timestamps >= 0) & (timestamps <= LAST_SECOND))
    seconds = np.where(unknown, 0, timestamps).astype(np.int64)
    seconds += summer_shift(seconds)
    hours = pa.array(seconds % DAY * 100 // HOUR / 100, mask=unknown)
    weekdays = pa.array(WEEKDAYS).take(pa.array((seconds // DAY + 3) % 7, mask=unknown))  # 1970 began on a Thursday
    tracks = tracks.view(pa.binary())
    first = pc.extract_regex(pc.binary_slice(tracks, 0, _END_BYTES), rf"^\[ *{_POINT}")
    last = pc.extract_regex(pc.binary_slice(tracks, -_END_BYTES, 2**31), rf"{_POINT} *\]$")
    ends = [pc.struct_field(end, name).cast(pa.string()) for end in (first, last) for name in ("lon", "lat")]
    steps = pc.subtract(pc.count_substring(tracks, "]"), 2)
    minutes = pc.if_else(pc.and_(first.is_valid(), last.is_valid()), pc.multiply(steps, SECONDS_PER_POINT / 60), None)
    return [hours, weekdays, *ends, minutes]
