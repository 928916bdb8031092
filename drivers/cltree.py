"""Find clusters without being told how many, and describe each as a rule."""

from collections.abc import Sequence

from drivers.arguments import Parser
from drivers.command import launch, sample_data, say
from mr_algos.cltree.options import CltreeOptions
from mr_algos.cltree.summary import cltree_summary

EXAMPLES = """\
  mr-algos cltree customers.csv --categorical postcode -o result
  mr-algos cltree flowers.csv --label species --criterion ratio --no-noise
  mr-algos cltree hdfs:///data/trips -r hadoop -o hdfs:///data/result"""


def share(text: str) -> float:
    return float(text[:-1] + "e-2" if text.endswith("%") else text)


def add_options(parser: Parser) -> Parser:
    add = parser.add_argument_group("CLTree").add_argument
    add("--criterion", metavar="gain|ratio", help="how to score a cut: gain (default), or ratio for CLTree-R")
    add("--max-depth", type=int, metavar="D", help="the most cuts from the root to a leaf (60)")
    add("--min-y", type=share, metavar="SHARE", help="the smallest cluster, as a share of the rows (0.5%%)")
    add("--min-rd", type=share, metavar="SHARE", help="the sparsest part of a cluster, relative to its core (0)")
    add("--no-noise", action="store_true", help="give every row its likeliest cluster")
    add("--sql", metavar="DIALECT", help="of rules.sql: standard (default), sqlite or spark")
    parser.add_common()
    return parser


def main(arguments: Sequence[str]) -> None:
    given = add_options(Parser("cltree", "INPUT...", __doc__, EXAMPLES)).read(arguments)
    inputs = given.pop("inputs") or sample_data(given, "customers.csv")
    options = CltreeOptions(**given)

    from mr_algos.cltree.run import run_cltree

    summary = run_cltree(inputs, options)
    if not options.quiet:
        say(cltree_summary(summary))


if __name__ == "__main__":
    launch(main)
