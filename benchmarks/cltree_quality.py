"""How well CLTree finds known clusters, beside scikit-learn's K-Means and HDBSCAN.

    python -m benchmarks.cltree_quality [public] [generated] [nothing] [--first-seed N]

The public sets are read from the folder that MR_ALGOS_DATA names.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score

from mr_algos.cltree.settings import Settings
from tests.cltree import shapes

HEADINGS = ["Gain", "Ratio", "HDBSCAN", "Gain, no noise", "Ratio, no noise", "K-Means"]
SEEDS = 5
HDBSCAN_MOST_CELLS = 320_000  # it takes minutes on the larger tables
GENERATED = {
    "crescents, 3,000 rows": partial(shapes.crescents, 3000),
    "rings, 3,000 rows": partial(shapes.rings, 3000),
    "slanted ellipses, 3,000 rows": partial(shapes.ellipses, 3000),
    "8 blobs, 5,000 x 6": partial(shapes.blobs, 5000, columns=6),
    "8 blobs, 5,000 x 12": partial(shapes.blobs, 5000, columns=12),
    "5 subspace clusters, 100,000 x 20": partial(shapes.subspace, 100_000),
    "the same, Gaussian": partial(shapes.subspace, 100_000, gaussian=True),
    "7 subspace clusters, 100,000 x 30": partial(shapes.subspace, 100_000, columns=30, clusters=7),
    "10 subspace clusters, 100,000 x 50": partial(shapes.subspace, 100_000, columns=50, clusters=10),
    "mixed, 20,000 x 6": partial(shapes.mixed, 20_000),
}


def scores(features, truth, kinds=None):
    """Adjusted Rand indices under HEADINGS. Methods without noise are not scored on true noise rows."""
    real, with_noise, without = truth >= 0, [], []
    for criterion in ("gain", "ratio"):
        model, _ = shapes.fit(features, kinds=kinds, settings=Settings(criterion), no_noise=True)
        plain = replace(model, no_noise=False, profiles_decide=False)
        with_noise.append(adjusted_rand_score(truth, plain.assign(features)))
        without.append(adjusted_rand_score(truth[real], model.assign(features[real])))
    hdbscan = kmeans = np.nan
    if kinds is None:
        found = KMeans(len(set(truth[real])), n_init=10 if features.size < 10**6 else 1, random_state=0)
        kmeans = adjusted_rand_score(truth[real], found.fit_predict(features)[real])
    if kinds is None and features.size <= HDBSCAN_MOST_CELLS:
        found = HDBSCAN(int(Settings().smallest_cluster(len(truth))), min_samples=10, copy=True)
        hdbscan = adjusted_rand_score(truth, found.fit_predict(features))
    return [*with_noise, hdbscan, *without, kmeans]


def print_heading():
    print("\n| Set |", " | ".join(HEADINGS), "|\n|---|" + "---|" * len(HEADINGS))


def print_line(name, values, digits=2):
    cells = ("not run" if np.isnan(value) else f"{value:.{digits}f}" for value in values)
    print(f"| {name} |", " | ".join(cells), "|", flush=True)


def public(_):
    folder = shapes.data_folder()
    if folder is None:
        print("Skipped the public sets: MR_ALGOS_DATA is not set.")
        return
    for sets in (shapes.standard_sets, shapes.shape_sets, shapes.writing_sets):
        print_heading()
        table = []
        for name, features, truth in sets(folder):
            table.append(scores(features, truth))
            print_line(name, table[-1])
        print_line("**Mean**", np.mean(table, axis=0), digits=3)


def generated(first_seed):
    print_heading()
    for name, generate in GENERATED.items():
        kinds = shapes.MIXED_KINDS if generate.func is shapes.mixed else None
        table = [scores(*generate(seed), kinds) for seed in range(first_seed, first_seed + SEEDS)]
        print_line(name, np.mean(table, axis=0))


def nothing(first_seed):
    empty = single = 0
    for seed in range(first_seed, first_seed + 100):
        features, kinds = shapes.even(seed)
        empty += not shapes.fit(features, kinds=kinds)[0].clusters
        shape = (300, 1000, 5000, 20_000)[seed % 4], (1, 2, 3, 10, 20)[seed % 5]
        single += len(shapes.fit(np.random.default_rng(seed).normal(size=shape))[0].clusters) == 1
    print(f"\nEven noise gave no cluster in {empty} of 100 runs; one Gaussian gave one in {single} of 100.")


def main():
    parts = {part.__name__: part for part in (public, generated, nothing)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), help="all by default")
    parser.add_argument("--first-seed", type=int, default=10_000, help="constants were chosen on lower seeds")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part named {min(unknown)}")
    for name in options.parts or parts:
        parts[name](options.first_seed)


if __name__ == "__main__":
    main()
