"""K-Means from files to a result: what `mr-algos kmeans` does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from shlex import quote
from tempfile import NamedTemporaryFile

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.errors import DataError, MachineError
from mr_algos.kmeans import sizes
from mr_algos.kmeans.given import Given, cluster_names, earlier_model, earlier_space, read_given
from mr_algos.kmeans.model import KMeansModel
from mr_algos.kmeans.mr_seeds import MRSeeds, SeedSettings, Start, check_size
from mr_algos.kmeans.options import KMeansOptions
from mr_algos.kmeans.silhouette import Silhouettes
from mr_algos.kmeans.tracks import Passes, Track
from mr_algos.mapreduce.label import label_rows
from mr_algos.mapreduce.session import Session, Summary, json_text
from mr_algos.options import Inputs, StrPath, as_paths
from mr_algos.records.table import Rules, Table
from mr_algos.scaling import wanted_for
from mr_algos.schema import Schema


def _open(session: Session, inputs: Sequence[StrPath], options: KMeansOptions) -> tuple[Table, Schema, Given | None]:
    file = None if options.centres is None else session.fetch(options.centres)
    if options.centres and session.result:
        session.result.check_input(options.centres)
    model = earlier_model(file) if file else None
    columns = session.open(inputs)
    if model:
        columns, roles = model.schema.match(columns)
        roles = replace(roles, amount=columns.one("--weight", options.weight) or roles.amount)
    else:
        weight = columns.one("--weight", options.weight)
        roles = replace(columns.roles(special=[weight]), amount=weight)
    session.say(f"Input {columns.describe(roles, amount='weight')}")
    rules = Rules(missing_allowed=model.takes_gaps if model else options.impute == "mean", weighted=bool(roles.amount))
    schema = Schema.of(columns, roles)
    given = read_given(file, model, schema, options, session.scratch) if file else None
    return columns.table(replace(roles, keep=columns.kept(roles.id)), rules), schema, given


def _start(session: Session, table: Table, given: Given | None, options: KMeansOptions) -> Start:
    kinds, most = table.roles.kinds, len(given.names) if given else options.ks[-1]
    check_size(most, len(kinds))
    wanted = wanted_for(options, kinds, sizes.sample_rows(most, len(kinds)), ranges=options.seeding == "range")
    space = earlier_space(given.model, options) if given and given.model else None
    settings = SeedSettings(options, wanted, [] if given else options.ks, space)
    (start,) = session.run(MRSeeds, [table], settings, stage="seeds").of(Start)
    if start.warning:
        session.say(start.warning, always=True)
    if not given and not start.seeds:
        raise DataError(f"k is {options.ks[0]}, but {table.name} has only {start.rows} row(s); lower -k")
    return start._replace(seeds=[given.seeds(start.space)]) if given else start


@contextmanager
def _resumable(session: Session, latest: Callable[[], tuple[int, KMeansModel]], method: str) -> Iterator[None]:
    """If the work is cut short, save the last centres and say how to go on."""
    try:
        yield
    except (KeyboardInterrupt, MachineError):
        iterations, model = latest()
        with suppress(OSError), NamedTemporaryFile("wb", prefix="centres-", suffix=".json", delete=False) as file:
            file.write(json_text(model.saved()).encode())
            file.flush()
            again = f"--centres {quote(file.name)} --algorithm {method}"
            session.say(f"The centres after {iterations} iteration(s) are saved; to go on, use {again}", always=True)
        raise


def _best_k(passes: Passes) -> tuple[Track, Summary]:
    """The track with the best silhouette, the smallest k on a tie."""
    if len(passes.tracks) == 1:
        return passes.tracks[0], {}
    silhouettes = Silhouettes(passes.start.space, passes.start.sample)
    scores = [silhouettes.of(track.centres) for track in passes.tracks]
    found = zip(passes.tracks, passes.measure(), scores, strict=True)
    by_k = [{"k": len(track.centres), "inertia": inertia, "silhouette": score} for track, inertia, score in found]
    return passes.tracks[int(np.argmax([-2 if score is None else score for score in scores]))], {"by_k": by_k}


def _order(track: Track, options: KMeansOptions) -> Ints:
    """The clusters to keep, in the order of their names. One that is empty at convergence has no row to take."""
    order = np.arange(len(track.centres))
    if not options.keeps_names:
        order = np.lexsort([*track.centres.T[::-1], -track.counts])
    return order[track.counts[order] > 0] if track.converged else order


def _model(schema: Schema, start: Start, given: Given | None, centres: Floats, order: Ints) -> KMeansModel:
    names = [given.names[cluster] for cluster in order] if given else cluster_names(len(order))
    return KMeansModel(schema, start.space, names, centres[order])


def run_kmeans(inputs: Inputs, options: KMeansOptions | None = None) -> Summary:
    """Cluster the rows of `inputs`, and return the summary.

    `inputs` is a file, folder or glob, or a list of them. The result goes to the folder `options.output`,
    or its lines to standard output. Raises `MrAlgosError`.
    """
    options = options or KMeansOptions()
    with Session(options) as session:
        table, schema, given = _open(session, as_paths(inputs), options)
        session.keep_blocks()
        start = _start(session, table, given, options)
        passes = Passes(session, table, start, options)

        def latest() -> tuple[int, KMeansModel]:
            track = passes.tracks[0]
            return track.iterations, _model(schema, start, given, track.centres, _order(track, options))

        with _resumable(session, latest, options.method):
            passes.converge()
            track, sweep = _best_k(passes)
            passes.tracks, order = [track], _order(track, options)
            *earlier, model = (_model(schema, start, given, centres, order) for centres in track.history)
            summary, _ = label_rows(session, table, model)
        if len(order) < len(track.centres):
            session.say(f"There are only {len(order)} distinct points, so only that many clusters", always=True)

        summary |= {"clusters": len(order), "iterations": track.iterations, "converged": track.converged, **sweep}
        summary |= {"method": options.method, "inertia_by_iteration": [*track.inertias, summary["inertia"]]}
        summary["features"] = start.space.scaling.columns
        summary["centres"] = dict(zip(model.names, model.centres.tolist(), strict=True))
        if given:
            costs = start.space.costs_between(track.history[0][order], model.scaled_centres)
            summary["moved"] = dict(zip(model.names, start.space.metric.distances(costs).tolist(), strict=True))
        files = {}
        if options.output is not None:
            files = {f"iterations/{n:03}.txt": step.centres_text() for n, step in enumerate([*earlier, model])}
            files |= {"centres.txt": model.centres_text(), "model.json": json_text(model.saved())}
        if options.report:
            from mr_algos.report.kmeans import kmeans_page

            drawn = start.space.scaling, start.space.metric, model.scaled_centres, *start.sample
            files["report.html"] = kmeans_page(summary, table.name, *drawn)
        session.finish(table, summary, files)
    return summary
