"""Check that the faster answer is as good: against the peer's lines, and against scikit-learn's inertia."""

import statistics
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks.peers import features, fit_kmeans, read
from benchmarks.workloads import Workload

RANDOM_SEEDS = range(5)


def read_lines(files: list[Path]) -> pl.DataFrame:
    return pl.concat(
        pl.read_csv(file, has_header=False, separator="\t", quote_char=None, infer_schema=False)
        for file in files
        if file.stat().st_size
    )


def agreement(workload: Workload, our_files: list[Path], their_file: Path) -> str:
    """Give the share of rows with the same result or, for clusters, the adjusted Rand index."""
    ours, theirs = read_lines(our_files), read_lines([their_file])
    if len(ours) != len(theirs):
        return f"{len(ours):,} lines, not {len(theirs):,}"
    if workload.driver in ("kmeans", "cltree"):
        clusters = (lines[:, -1].rank("dense").to_numpy() for lines in (ours, theirs))
        return f"ARI {adjusted_rand_score(*clusters):.2f}"
    if "--result" not in workload.options:
        same = (ours[:, -1] == theirs[:, -1]).to_numpy()
    elif ours.width != theirs.width:
        return f"{ours.width} fields, not {theirs.width}"
    else:
        # Neighbours are compared by distance, since the two sides name rows differently.
        fields = slice(1, None, 2) if "neighbours" in workload.options else slice(None)
        numbers = (lines[:, fields].cast(pl.Float64).to_numpy() for lines in (ours, theirs))
        same = np.isclose(*numbers, rtol=1e-4, atol=1e-6).all(axis=1)
    return "all" if same.all() else f"{np.floor(same.mean() * 1e5) / 1e5:.3%}"


def reference_inertia(path: Path, k: int) -> float:
    """Give scikit-learn's median inertia over five random seeds, which is cached beside the rows."""
    saved = path.with_name(f"inertia-{k}.txt")
    if not saved.exists():
        rows = features(read(path))
        median = statistics.median(fit_kmeans("sklearn", rows, k, seed).inertia_ for seed in RANDOM_SEEDS)
        saved.write_text(f"{median}\n")
    return float(saved.read_text())
