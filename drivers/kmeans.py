"""Cluster rows around k centres."""

from collections.abc import Sequence

from drivers.arguments import Parser
from drivers.command import launch, sample_data, say
from mr_algos.kmeans.options import KMeansOptions
from mr_algos.report.terminal import kmeans_summary

EXAMPLES = """\
  mr-algos kmeans customers.csv -k 5 --scale zscore -o result
  mr-algos kmeans customers.csv -k 2-12 -o result --report
  mr-algos kmeans hdfs:///data/june --centres may/model.json -r hadoop -o hdfs:///data/result"""


def parser() -> Parser:
    parser = Parser("kmeans", "INPUT... [-k K]", __doc__, EXAMPLES)
    add = parser.add_argument_group("K-Means").add_argument
    add("-k", metavar="K", help="how many clusters, or a range to choose from by silhouette (2-12)")
    add("--centres", metavar="FILE", help="start from these: a centres.txt, a table or a model.json")
    add("--init", metavar="HOW", help="kmeans++ (default), random, or range for the original's seeds")
    add("--restarts", type=int, metavar="N", help="keep the best of N starts on a sample (4)")
    add("--algorithm", metavar="NAME", help="boundary (default), or lloyd (default with --centres and range)")
    add("--chain", type=int, metavar="N", help="run N Lloyd iterations as the steps of one job")
    add("--max-iter", type=int, metavar="N", help="(300, or --chain)")
    add("--tol", type=float, metavar="SHARE", help="stop at a gain under this share of the inertia (0.0003; lloyd 0)")
    add("--weight", metavar="COLUMN", help="how much each row counts")
    parser.add_distances()
    parser.add_common()
    return parser


def main(arguments: Sequence[str]) -> None:
    given = parser().read(arguments)
    inputs = given.pop("inputs")
    if not inputs:
        own_seeds = {"k", "centres", "init"} & given.keys()
        inputs = sample_data(given, "points.txt", *["centres.txt"] * (not own_seeds))
        if not own_seeds:
            given["centres"] = inputs.pop()
            given = given if {"algorithm", "max_iter"} & given.keys() else {"chain": 3, **given}
    options = KMeansOptions(**given)

    from mr_algos.kmeans.run import run_kmeans

    summary = run_kmeans(inputs, options)
    if not options.quiet:
        say(kmeans_summary(summary))


if __name__ == "__main__":
    launch(main)
