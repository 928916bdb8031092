"""A generated table in the form of the Porto file, with four planted kinds of trip among random ones."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mr_algos.arrays import Array
from mr_algos.cltree.trips import DAY, HOUR, SECONDS_PER_POINT, summer_shift

_FIRST_MONDAY = 1_372_636_800  # 2013-07-01, when the real table starts
_TRIPS_AT_ONCE = 20_000
_EMPTY_TRACKS = 0.003


class Place(NamedTuple):
    lon: float
    lat: float
    spread: float  # in degrees


class Kind(NamedTuple):
    """Ranges include their first value and not their last. Weekdays count from Monday."""

    share: float
    call_types: str
    weekdays: tuple[int, int]
    hours: tuple[int, int]
    origin: Place
    destination: Place
    minutes: tuple[int, int]


_CITY, _CENTRE = Place(-8.62, 41.17, 0.035), Place(-8.612, 41.147, 0.003)
_AIRPORT, _STATION = Place(-8.670, 41.237, 0.002), Place(-8.586, 41.149, 0.002)
_OFFICES, _HOSPITAL = Place(-8.640, 41.160, 0.004), Place(-8.601, 41.182, 0.002)
KINDS = {
    "commuter": Kind(0.3, "B", (0, 5), (7, 10), _STATION, _OFFICES, (8, 16)),
    "night out": Kind(0.25, "C", (5, 7), (0, 5), _CENTRE, _CITY, (4, 14)),
    "early flight": Kind(0.2, "A", (0, 7), (4, 7), _CITY, _AIRPORT, (14, 24)),
    "hospital visit": Kind(0.15, "AB", (0, 5), (14, 18), _HOSPITAL, _CITY, (6, 18)),
    "other": Kind(0.1, "ABC", (0, 7), (0, 24), _CITY, _CITY, (1, 30)),
}


def write_trips(path: Path, trips: int, random_seed: int) -> None:
    """Write the published columns, and each trip's kind as `label`."""
    random = np.random.default_rng(random_seed)
    with path.open("wb") as file:
        for start in range(0, trips, _TRIPS_AT_ONCE):
            table = _trips(random, start, min(_TRIPS_AT_ONCE, trips - start))
            csv.write_csv(table, file, csv.WriteOptions(include_header=not start, quoting_style="all_valid"))


def _trips(random: np.random.Generator, first_id: int, count: int) -> pa.Table:
    kinds = random.choice(len(KINDS), count, p=[kind.share for kind in KINDS.values()])

    def field(name: str) -> Array:
        return np.array([getattr(kind, name) for kind in KINDS.values()])[kinds]

    def places(name: str) -> Array:
        place = field(name)
        return random.normal(place[:, :2], place[:, 2:])

    letters = np.array([list((kind.call_types * 6)[:6]) for kind in KINDS.values()])
    call_types = letters[kinds, random.integers(0, 6, count)]
    days = 7 * random.integers(0, 52, count) + random.integers(*field("weekdays").T)
    clock = _FIRST_MONDAY + days * DAY + random.integers(*field("hours").T * HOUR)
    points = random.integers(*field("minutes").T * 60 // SECONDS_PER_POINT) + 1
    points[random.random(count) < _EMPTY_TRACKS] = 0
    columns = {
        "TRIP_ID": first_id + 1 + np.arange(count),
        "CALL_TYPE": call_types,
        "ORIGIN_CALL": pa.array(random.integers(2001, 64_000, count), mask=call_types != "A"),
        "ORIGIN_STAND": pa.array(random.integers(1, 64, count), mask=call_types != "B"),
        "TAXI_ID": 20_000_001 + random.integers(0, 442, count),
        "TIMESTAMP": clock - summer_shift(clock),
        "DAY_TYPE": pa.repeat("A", count),
        "MISSING_DATA": pa.repeat("False", count),
        "POLYLINE": _tracks(places("origin"), places("destination"), points),
        "label": pa.array(list(KINDS)).take(kinds),
    }
    return pa.table(columns)


def _tracks(origins: Array, destinations: Array, points: Array) -> pa.Array:
    """Straight tracks with these numbers of points."""
    starts, trip = np.append(0, points.cumsum()), np.repeat(np.arange(len(points)), points)
    along = (np.arange(len(trip)) - starts[trip]) / (points[trip] - 1)
    ends = zip(origins.T, destinations.T, strict=True)
    lons, lats = (pa.array((first[trip] + along * (last - first)[trip]).round(6)) for first, last in ends)
    texts = pc.binary_join_element_wise("[", lons.cast(pa.string()), ",", lats.cast(pa.string()), "]", "")
    return pc.binary_join_element_wise("[", pc.binary_join(pa.ListArray.from_arrays(starts, texts), ","), "]", "")
