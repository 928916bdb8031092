"""The paper's study: kinds of trip in the Porto taxi table."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from mr_algos.cltree.mr_trips import MRTrips
from mr_algos.cltree.options import CltreeOptions
from mr_algos.cltree.run import run_cltree
from mr_algos.cltree.synthetic_trips import write_trips
from mr_algos.cltree.trips import DERIVED
from mr_algos.errors import DataError
from mr_algos.mapreduce.session import Session, Summary
from mr_algos.options import Inputs, as_paths, require
from mr_algos.records.output import Style
from mr_algos.records.roles import listed
from mr_algos.records.table import Roles, Rules

_NEEDED = ("TRIP_ID", "CALL_TYPE", "ORIGIN_STAND", "DAY_TYPE", "TIMESTAMP", "POLYLINE")
FEATURES = ",".join(["CALL_TYPE", *DERIVED])


def run_taxi(inputs: Inputs, options: CltreeOptions, synthetic_trips: int) -> Summary:
    """Cluster the trips in `inputs`, or with no inputs, this many generated ones. Returns the summary.

    The options that choose columns refer to the derived table. Lines are kept only with `options.output`.
    """
    require(synthetic_trips >= 1, f"--trips is at least 1, not {synthetic_trips}")
    with TemporaryDirectory(prefix="mr_algos-") as name:
        folder, paths = Path(name), as_paths(inputs)
        if not paths:
            paths = [folder / "synthetic-trips.csv"]
            write_trips(folder / "synthetic-trips.csv", synthetic_trips, options.random_seed)
        derived = _derive(paths, replace(options, output=folder / "trips", format="tsv", report=False, trace=None))
        categorical = options.categorical or ("ORIGIN_STAND" if "ORIGIN_STAND" in (options.features or "") else None)
        options = replace(options, header=True, delimiter=",", decimal=".", encoding=None, categorical=categorical)
        options = replace(options, features=options.features or FEATURES, output=options.output or folder / "result")
        summary = run_cltree(folder / "trips" / "rows", options)
    return summary | {name: summary[name] + derived[name] for name in ("skipped", "passes", "jobs")}


def _derive(inputs: Inputs, options: CltreeOptions) -> Summary:
    with Session(options) as session:
        columns = session.open(as_paths(inputs))
        if lacking := [name for name in _NEEDED if not columns.find(name)]:
            raise DataError(f"{columns.file} is not the Porto taxi table: it has no column {listed(lacking)}")
        *copied, time, track = (columns.find(name) or name for name in _NEEDED)
        copied += filter(None, [columns.find(options.label) or columns.plain_label([])])
        copied = list(dict.fromkeys(copied))
        table = columns.table(Roles((time,), ("number",), keep=(*copied, track)), Rules(missing_allowed=True))
        results = session.run(MRTrips, [table], None, stage="deriving", writes_rows=True)
        written = replace(table, roles=replace(table.roles, keep=tuple(copied)), style=Style(csv=True))
        summary = session.summary(written, results.counts(), DERIVED)
        session.finish(written, summary)
    return summary
