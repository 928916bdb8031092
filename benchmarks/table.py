"""Show outcomes as a Markdown table whose lines can be printed as they come."""

from statistics import geometric_mean

from benchmarks.race import Outcome

WIDTHS = {
    "Workload": 18,
    "Ours": 8,
    "Fastest peer": 17,
    "Ratio": 7,
    "Our CPU": 8,
    "Peer CPU": 9,
    "Our MB": 6,
    "Peer MB": 7,
    "Agreement": 9,
    "Inertia": 8,
    "Passes": 6,
}


def line(cells: list[str]) -> str:
    padded = (cell.ljust(width) for cell, width in zip(cells, WIDTHS.values(), strict=True))
    return f"| {' | '.join(padded)} |"


def heading() -> str:
    return line(list(WIDTHS)) + "\n" + line(["-" * width for width in WIDTHS.values()])


def row(outcome: Outcome) -> str:
    ours, theirs = outcome.ours, outcome.theirs
    over = "> " if theirs and not theirs.finished else ""
    return line(
        [
            outcome.name,
            f"{ours.seconds:.2f} s" if ours else "failed",
            f"{outcome.peer} {over}{theirs.seconds:.{0 if over else 2}f} s" if theirs else "",
            f"{over}{theirs.seconds / ours.seconds:.2f}" if ours and theirs else "",
            f"{ours.cpu_seconds:.2f} s" if ours else "",
            f"{over}{theirs.cpu_seconds:.2f} s" if theirs else "",
            f"{ours.megabytes:.0f}" if ours else "",
            f"{over}{theirs.megabytes:.0f}" if theirs else "",
            outcome.agreement,
            "" if outcome.excess_inertia is None else f"{outcome.excess_inertia:+.3%}",
            "" if outcome.passes is None else str(outcome.passes),
        ]
    )


def footing(outcomes: list[Outcome]) -> str:
    pairs = [(outcome.ours, outcome.theirs) for outcome in outcomes if outcome.ours and outcome.theirs]
    if not pairs:
        return ""
    mean = geometric_mean(theirs.seconds / ours.seconds for ours, theirs in pairs)
    over = "" if all(theirs.finished for _, theirs in pairs) else "> "
    return f"\nGeometric mean of the ratios, on {len(pairs)} of {len(outcomes)} workloads: {over}{mean:.2f}\n"
