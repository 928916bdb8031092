"""predict's report."""

from mr_algos.report.colours import cluster_colours
from mr_algos.report.page import Headline, agreement, file_named, page, section, sizes_table, tally, work_facts
from mr_algos.report.terminal import Summary, counted, number, percent


def predict_page(summary: Summary, source: str, model: str) -> str:
    """report.html, for the rows of `source` under the model at a path."""
    sizes, rows, has_noise = summary["sizes"], summary["rows"], summary["algorithm"] == "cltree"
    counts = list(sizes.values())[: len(sizes) - has_noise]
    headlines = [
        tally(rows, "row"),
        Headline(f"{sum(map(bool, counts)):,} of {len(counts):,}", "clusters have rows"),
        Headline(percent(sizes["noise"] / rows, 1), "noise", "in no cluster")
        if has_noise
        else Headline(number(summary["inertia"]), "inertia", "how far the rows lie from their centres"),
        *agreement(summary),
    ]
    table = sizes_table("Cluster", sizes, cluster_colours(list(sizes), has_noise))
    title = [f"{counted(rows, 'row')} of ", file_named(source), ", in a saved model's clusters"]
    facts = {"Input": source, "Model": model, **work_facts(summary)}
    return page(
        f"Predict with {'CLTree' if has_noise else 'K-Means'}", title, headlines, section("Sizes", "", table), facts
    )
