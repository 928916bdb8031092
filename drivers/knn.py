"""Classify queries by their k nearest training rows."""

from collections.abc import Sequence

from drivers.arguments import Parser
from drivers.command import launch, sample_data, say
from mr_algos.knn.options import KnnOptions
from mr_algos.report.terminal import knn_summary

EXAMPLES = """\
  mr-algos knn new.csv --train known.csv -k 5 --scale zscore
  mr-algos knn --train known.csv --leave-one-out -k 1-25 -o result
  mr-algos knn hdfs:///data/new --train hdfs:///data/known -r hadoop -o hdfs:///data/result"""


def parser() -> Parser:
    parser = Parser("knn", "QUERIES... --train PATH", __doc__, EXAMPLES)
    add = parser.add_argument_group("kNN").add_argument
    add("--train", metavar="PATH", action="append", help="the labelled rows; may be repeated")
    add("-k", metavar="K", help="how many neighbours (6), or a range to choose from, such as 1-25")
    add("--result", metavar="WHAT", help="label (default), probabilities, neighbours or mean")
    add("--vote", metavar="HOW", help="uniform (default), or distance for weights of 1 / distance")
    add("--balance", action="store_true", help="divide each class's votes by its size")
    add("--ties", metavar="RULE", help="who wins a tied vote: the smallest label (default) or the nearest")
    add("--leave-one-out", action="store_true", help="take each training row as a query among the others")
    add("--group", metavar="COLUMN", help="leave out the row's whole group")
    add("--select", metavar="SCORE", help="choose k by balanced accuracy (default) or by accuracy")
    add("--max-distance", type=float, metavar="D", help="list no neighbour that is further away")
    add("--plan", metavar="PLAN", help="auto (default), map, sort or join")
    parser.add_distances()
    parser.add_common()
    return parser


def main(arguments: Sequence[str]) -> None:
    given = parser().read(arguments)
    queries = given.pop("inputs")
    if not queries and not ("train" in given and "leave_one_out" in given):
        *queries, train = sample_data(given, *["R.txt"] * ("leave_one_out" not in given), "S.txt")
        given = {"plan": "sort", **given, "train": [train]}
    if "train" not in given:
        parser().error("name the labelled rows with --train")
    train, options = given.pop("train"), KnnOptions(**given)

    from mr_algos.knn.run import run_knn

    summary = run_knn(queries, train, options)
    if not options.quiet:
        say(knn_summary(summary))


if __name__ == "__main__":
    launch(main)
