"""What kNN gives its report: a labelled sample of the training set, and searches among it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mr_algos.arrays import Array, Floats
from mr_algos.knn import vote
from mr_algos.knn.classifier import Classifier
from mr_algos.knn.lists import Neighbours
from mr_algos.knn.search import Search
from mr_algos.knn.tables import Tables
from mr_algos.parallel import slices
from mr_algos.profiles import Profile
from mr_algos.records.block import Block
from mr_algos.records.numbers import category_number
from mr_algos.report.cloud import MOST_DOTS
from mr_algos.report.knn import Training, knn_page
from mr_algos.report.terminal import Summary
from mr_algos.scaling import Feature, Scaling

_MOST_NEIGHBOURS = 100
_QUERIES_AT_ONCE = 5000


def report_page(summary: Summary, tables: Tables, classifier: Classifier, profile: Profile) -> str:
    """report.html."""
    options, scaling, (sample, _, copies, _) = classifier.options, classifier.scaling, profile.labelled
    if copies.sum() == profile.rows <= MOST_DOTS:
        sample = sample.repeat(copies, axis=0)  # the whole training set, so the regions are the true ones
    rows, answers = scaling.apply(sample[:, :-1]), sample[:, -1]
    if options.result != "mean":
        places = {category_number(name): place for place, name in enumerate(classifier.classes)}
        answers = np.array([places.get(answer, 0) for answer in answers.tolist()], np.int32)
    k = min(summary["k"], len(rows), _MOST_NEIGHBOURS)

    def nearest(using: Classifier, among: Floats, queries: Floats, count: int) -> list[Neighbours]:
        using = replace(using, leaves_out=False)
        search = Search(using.queries(Block(among))._replace(tags=answers), using.metric, count, len(queries))
        return [
            search.neighbours(using.queries(Block(queries[part]))) for part in slices(len(queries), _QUERIES_AT_ONCE)
        ]

    def answer(found: Neighbours) -> Array:
        weights = (
            vote.distance_weights(classifier.metric.distances(found.costs)) if options.vote == "distance" else None
        )
        if options.result == "mean":
            return vote.means(found.tags, weights, [k]).ravel()
        return vote.vote(found.tags, weights, classifier.divisors, [k], options.ties == "nearest").ravel()

    def decide(chosen: Sequence[int], queries: Floats) -> Array:
        spread = [Feature(name, "number", f.offset, f.divisor) for f in scaling.features for name in f.columns]
        narrow = replace(classifier, scaling=Scaling([spread[column] for column in chosen]))
        return np.concatenate([*map(answer, nearest(narrow, scaling.to_units(rows)[:, chosen], queries, k))])

    def distances() -> Floats:
        (found,) = nearest(classifier, sample[:, :-1], sample[:1000, :-1], min(k + 1, len(rows)))
        return classifier.metric.distances(found.costs[:, 1:])  # the nearest is the row itself

    sizes = dict(zip(classifier.classes, classifier.class_sizes, strict=True))
    settings: dict[str, str] = {"Metric": options.metric, "Scale": options.scale}
    settings |= {} if options.result == "neighbours" else {"Vote": options.vote + ", balanced" * options.balance}
    training = Training(tables.train.name, scaling, sizes, rows, answers, k, decide, distances)
    return knn_page(summary, tables.queries.name, training, options.result, settings)
