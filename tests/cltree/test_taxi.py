from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa
import pytest

from mr_algos.cltree.synthetic_trips import write_trips
from mr_algos.cltree.trips import derive, summer_shift


def test_a_trip_worked_by_hand():
    # 1372636858 is 00:00:58 UTC on Monday 2013-07-01, so 01:00:58 in Porto. Three points are 30 seconds.
    tracks = pa.array(["[[-8.61,41.14],[-8.7,41.2],[-8.63,41.15]]", "[[-8, 41]]", "[]", "broken"])
    columns = derive(np.array([1372636858, 1388579400, np.nan, 1e30]), tracks)
    assert list(zip(*(column.to_pylist() for column in columns), strict=True)) == [
        (1.01, "Mon", "-8.61", "41.14", "-8.63", "41.15", 0.5),
        (12.5, "Wed", "-8", "41", "-8", "41", 0.0),
        (None,) * 7,
        (None,) * 7,
    ]


@pytest.mark.skipif("Europe/Lisbon" not in available_timezones(), reason="there is no time zone database")
def test_summer_time_matches_the_time_zone_database():
    seconds = np.arange(1_356_998_400, 1_451_606_400, 3600)
    shifts = [datetime.fromtimestamp(s, ZoneInfo("Europe/Lisbon")).utcoffset().seconds for s in seconds.tolist()]
    assert summer_shift(seconds).tolist() == shifts


def test_the_planted_kinds_come_back_and_are_called_synthetic(drive):
    outcome = drive("taxi", "--trips", 8000)
    assert outcome.out.startswith("SYNTHETIC")
    sizes = [outcome.summary["sizes"][name] / 8000 for name in ("c1", "c2", "c3", "c4")]
    assert sizes == pytest.approx([0.3, 0.25, 0.2, 0.15], abs=0.02)
    assert outcome.summary["adjusted_rand_index"] > 0.95


def test_a_file_gives_the_same_kinds_in_any_splits_and_can_skip_rows(drive, tmp_path):
    path = tmp_path / "trips.csv"
    write_trips(path, 2000, 1)
    whole = drive("taxi", path)
    assert "SYNTHETIC" not in whole.out
    path.write_text(path.read_text() + '"x","A",,,"1","noon","A","False","[]","other"\n')
    assert "line 2002" in drive("taxi", path, status=1).err
    skipping = drive("taxi", path, "--splits", 7, "--skip-bad-rows")
    assert skipping.lines == whole.lines
    assert "1 skipped" in skipping.out


@pytest.mark.parametrize(("name", "rows"), [("porto_train_1k.csv.gz", 999), ("porto_test.csv.gz", 320)])
def test_the_published_files_run_as_they_are(drive, public_data, name, rows):
    outcome = drive("taxi", public_data / "as-saved" / name)
    assert len(outcome.lines) == rows
    assert outcome.summary["clusters"] >= 1


def test_another_table_is_refused(drive, write):
    assert "POLYLINE" in drive("taxi", write("t.csv", [[1, 2]], ["TRIP_ID", "b"]), status=1).err
