"""Find the kinds of trip in the Porto taxi table, as the CLTree-R paper does."""

from collections.abc import Sequence

from drivers.arguments import Parser
from drivers.cltree import add_options
from drivers.command import launch
from mr_algos.cltree.options import CltreeOptions
from mr_algos.cltree.summary import cltree_summary
from mr_algos.options import require
from mr_algos.report.terminal import printable

TRIPS = 100_000
EXAMPLES = """\
  python -m drivers.taxi train.csv -o result
  python -m drivers.taxi train.csv --criterion ratio --features CALL_TYPE,ORIGIN_STAND,hour,weekday
  python -m drivers.taxi --trips 1710671"""


def main(arguments: Sequence[str]) -> None:
    parser = Parser("taxi", "[PATH...]", __doc__, EXAMPLES)
    parser.prog = "python -m drivers.taxi"
    parser.add_argument("--trips", type=int, metavar="N", help=f"with no PATH, how many to generate ({TRIPS:,})")
    given = add_options(parser).read(arguments)
    inputs = given.pop("inputs")
    require(not (inputs and "trips" in given), "--trips sizes the generated table, so it takes no PATH")
    require(bool(inputs) or "overwrite" not in given, "no input was named, so nothing is overwritten; see --help")
    trips, options = given.pop("trips", TRIPS), CltreeOptions(**given)

    from mr_algos.cltree.taxi import run_taxi

    summary = run_taxi(inputs, options, trips)
    if not inputs:
        print("SYNTHETIC DATA: no file was named, so these trips are generated, with four kinds planted in them.\n")
    print(printable(cltree_summary(summary, most=None)))


if __name__ == "__main__":
    launch(main)
