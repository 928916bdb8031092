"""Give new rows their clusters in a model that kmeans or cltree saved."""

from collections.abc import Sequence

from drivers.arguments import Parser
from drivers.command import launch, say
from mr_algos.options import Options, require
from mr_algos.report.terminal import predict_summary

EXAMPLES = """\
  mr-algos predict june.csv --model may/model.json
  mr-algos predict hdfs:///data/june --model may/model.json -r hadoop -o hdfs:///data/result"""


def parser() -> Parser:
    parser = Parser("predict", "INPUT... --model MODEL.json", __doc__, EXAMPLES)
    parser.add_argument("--model", metavar="FILE", help="a model.json, or the result folder that holds one")
    parser.add_common()
    return parser


def main(arguments: Sequence[str]) -> None:
    given = parser().read(arguments)
    inputs, model = given.pop("inputs"), given.pop("model", None)
    require(bool(model), "name a model.json with --model; kmeans and cltree write one with -o DIR")
    options = Options(**given)

    from mr_algos.predict import run_predict

    summary = run_predict(inputs, model, options)
    if not options.quiet:
        say(predict_summary(summary))


if __name__ == "__main__":
    launch(main)
