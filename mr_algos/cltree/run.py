"""CLTree from files to a result: what `mr-algos cltree` does.

1. MRSurvey keeps a sample. From it the driver lays the grid and grows the top of the tree, whose leaves
   are the ranges. If the sample is the whole table, the driver grows the whole tree and goes to 4.
2. MRGrow sends each row to its range, and its reducers grow the ranges' subtrees.
3. MRCountLeaves runs only if some range was too large to be grown from all its rows.
4. The driver merges the dense leaves into clusters, and MRLabel writes the lines.
"""

from dataclasses import replace

from mr_algos.cltree.clusters import find_clusters
from mr_algos.cltree.grid import Grid, Sample, build_grid
from mr_algos.cltree.growth import plan_tree
from mr_algos.cltree.model import CltreeModel
from mr_algos.cltree.mr_count import MRCountLeaves, Uncounted
from mr_algos.cltree.mr_grow import MRGrow, Subtree
from mr_algos.cltree.options import CltreeOptions
from mr_algos.cltree.pictures import to_graphviz
from mr_algos.cltree.rules import Rule, find_rules
from mr_algos.cltree.sql import to_sql
from mr_algos.cltree.summary import rules_text
from mr_algos.cltree.tree import Tree
from mr_algos.errors import DataError
from mr_algos.limits import MB
from mr_algos.mapreduce.label import Tally, label_rows
from mr_algos.mapreduce.session import Session, Summary, json_text
from mr_algos.mapreduce.survey import MRSurvey
from mr_algos.options import Inputs, as_paths
from mr_algos.profiles import Profile, Wanted
from mr_algos.records.roles import listed
from mr_algos.records.table import Rules, Table
from mr_algos.schema import Schema

MOST_FEATURES = 2000
# These shape the tree, so they depend on the columns alone: --memory must not change the answer.
SAMPLE_ROWS, SAMPLE_BYTES = 50_000, 20 * MB
RANGE_ROWS, RANGE_BYTES = 1_000_000, 24 * MB


def run_cltree(inputs: Inputs, options: CltreeOptions | None = None) -> Summary:
    """Cluster a table, and return the summary.

    `inputs` is a file, folder or glob, or a list of them. The result goes to the folder `options.output`,
    or its lines to standard output. Raises `MrAlgosError`.
    """
    options = options or CltreeOptions()
    with Session(options) as session:
        table, schema = _open_table(session, inputs)
        sample, grid = _survey(session, table, options)
        tree = _grow(session, table, sample, grid, options)
        session.stage = "merging the leaves"
        with session.progress(None):
            model = CltreeModel(schema, find_clusters(grid, tree, sample, options.settings, options.no_noise))
            rules = find_rules(model.clustering, sample)
        summary, tally = label_rows(session, table, model)
        summary |= {"criterion": options.criterion, **_findings(model, rules, tally)}
        files = _files(model, summary, options) if options.output else {}
        if options.report:
            from mr_algos.cltree.page import report_page

            files["report.html"] = report_page(summary, table.name, model, sample)
        session.finish(table, summary, files)
    return summary


def _open_table(session: Session, inputs: Inputs) -> tuple[Table, Schema]:
    columns = session.open(as_paths(inputs))
    roles = columns.roles(kinds=("number", "date", "category"))
    if len(roles.features) > MOST_FEATURES:
        raise DataError(
            f"{columns.file} has {len(roles.features):,} features, and CLTree takes {MOST_FEATURES:,}; "
            "choose some with --features"
        )
    session.say(columns.describe(roles))
    session.keep_blocks()
    table = columns.table(replace(roles, keep=columns.kept(roles.id)), Rules(missing_allowed=True))
    return table, Schema.of(columns, roles)


def _survey(session: Session, table: Table, options: CltreeOptions) -> tuple[Sample, Grid]:
    names, kinds = table.roles.features, table.roles.kinds
    wanted = Wanted(sample=min(SAMPLE_ROWS, SAMPLE_BYTES // (8 * len(names))), random_seed=options.random_seed)
    profile = Profile.merged(session.run(MRSurvey, [table], wanted, stage="sampling").of(Profile))
    sample = Sample(profile.sample.rows, profile.sample.hashes, profile.sample.copies, profile.rows)
    grid = build_grid(sample, names, kinds, profile.category_names, options.settings)
    if grid.ignored:
        session.say(f"Left out, as constant or all but unique: {listed(grid.ignored, 12)}")
    return sample, grid


def _grow(session: Session, table: Table, sample: Sample, grid: Grid, options: CltreeOptions) -> Tree:
    """The tree, with counts from all the rows."""
    cap = min(RANGE_ROWS, RANGE_BYTES // (2 * len(grid.axes) + 16))
    session.stage = "growing the tree on the sample"
    with session.progress(None):
        plan = plan_tree(grid, sample, options.settings, cap, options.random_seed)
    if plan.is_complete:
        return plan.top
    tree = plan.graft(dict(session.run(MRGrow, [table], plan, stage="growing").of(Subtree)))
    if plan.needs_count:
        [tree] = session.run(MRCountLeaves, [table], Uncounted(plan, tree), stage="counting").of(Tree)
    return tree


def _findings(model: CltreeModel, rules: list[Rule], tally: Tally) -> Summary:
    """Sizes are those of the lines written. Each cluster, and noise, predicts its commonest label."""
    clustering, (*sizes, noise) = model.clustering, tally.sizes.tolist()
    rows = sum(sizes) + noise
    described = {
        name: {"rows": size, "share": size / rows, "density": cluster.density, "rule": rule.text}
        | {"coverage": rule.coverage, "precision": rule.precision}
        for name, size, cluster, rule in zip(model.names[:-1], sizes, clustering.clusters, rules, strict=True)
    }
    found = {"clusters": len(sizes), "noise": noise, "leaves": len(clustering.tree.leaf_rows), "rules": described}
    if not tally.pairs:
        return found
    right: dict[int, int] = {}
    for (cluster, _), count in tally.pairs.items():
        right[cluster] = max(right.get(cluster, 0), count)
    return found | {"train_error": 1 - sum(right.values()) / tally.pairs.total()}


def _files(model: CltreeModel, summary: Summary, options: CltreeOptions) -> dict[str, str]:
    return {
        "model.json": json_text(model.saved()),
        "rules.txt": rules_text(summary) + "\n",
        "rules.sql": to_sql(model.clustering, options.sql) + "\n",
        "tree.dot": to_graphviz(model.clustering),
    }
