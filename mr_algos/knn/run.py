"""kNN from files to a result: what `mr-algos knn` does."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

from mr_algos.knn.options import KnnOptions
from mr_algos.knn.plans import Planner
from mr_algos.knn.scoring import Confusion, Errors, Scores, best_k
from mr_algos.knn.tables import open_tables
from mr_algos.mapreduce.results import Results
from mr_algos.mapreduce.session import Session, Summary
from mr_algos.options import Inputs, as_paths, require

_BY_K = ("correct", "accuracy", "balanced_accuracy", "rmse", "r2")


def _scores(results: Results, classes: Sequence[str]) -> list[Scores]:
    """The scores of each k, if the queries had labels."""
    parts: list[Any] = [*results.of(Confusion), *results.of(Errors)]
    return reduce(add, parts).scores(classes) if parts else []


def run_knn(queries: Inputs, train: Inputs, options: KnnOptions | None = None) -> Summary:
    """Classify `queries` by their nearest rows in `train`, and return the summary.

    Each is a file, folder or glob, or a list of them; with `leave_one_out`, `queries` may be empty. The
    result goes to the folder `options.output`, or its lines to standard output. Raises `MrAlgosError`.
    """
    options = options or KnnOptions()
    queries, ks = as_paths(queries), options.ks
    require(bool(queries) or options.leave_one_out, "name the queries, or add --leave-one-out")
    require(
        not (queries and options.leave_one_out) or len(ks) > 1,
        "--leave-one-out takes no queries, unless to choose among -k",
    )
    require(
        "-" not in queries or "-" not in as_paths(train), "only one of the queries and --train can be standard input"
    )
    with Session(options) as session:
        tables = open_tables(session, as_paths(train), queries, options)
        roles = tables.queries.roles
        options = replace(
            options, leave_one_out=options.leave_one_out or (len(ks) > 1 and not (roles.label or roles.amount))
        )
        planner = Planner(session, tables, options)
        classes = planner.classifier.classes
        chosen: Summary = {"k": ks[0]}
        if len(ks) > 1:
            session.keep_blocks(planner.spare_memory)
            scored = tables.train if options.leave_one_out else tables.queries
            scores = _scores(planner.run(scored, ks, writes_rows=False), classes)
            require(bool(scores), f"no row of {scored.name} has a label to choose k by; add --leave-one-out")
            by_k = [{"k": k} | {n: found[n] for n in _BY_K if n in found} for k, found in zip(ks, scores, strict=True)]
            chosen = {"k": best_k(ks, scores, options.select), "by_k": by_k}
            chosen["k_chosen_on"] = "leave-one-out" if options.leave_one_out else "queries"

        results = planner.run(tables.queries, [chosen["k"]], writes_rows=True)
        names = replace(planner.classifier, ks=[chosen["k"]]).result_names
        summary = session.summary(tables.queries, planner.query_counts, names)
        summary |= {"algorithm": "knn", "plan": planner.plan, **chosen, **planner.facts(results)}
        summary |= next(iter(_scores(results, classes)), {})
        files = {}
        if options.report:
            from mr_algos.knn.page import report_page

            files["report.html"] = report_page(summary, tables, planner.classifier, planner.profile)
        session.finish(tables.queries, summary, files)
    return summary
