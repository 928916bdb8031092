"""Public files, byte for byte as they were published."""

import numpy as np
import pytest

# The options; then the rows, the feature columns, the id's and the label's, and the first row's first features.
READINGS = {
    "iris.data": ({}, 150, (1, 4), None, None, [5.1, 3.5, 1.4, 0.2]),
    "wine.data": ({"label": "1"}, 178, (2, 14), None, 1, [14.23, 1.71, 2.43, 15.6, 127, 2.8, 3.06, 0.28]),
    "wdbc.data": ({"id": "1"}, 569, (3, 32), 1, None, [17.99, 10.38]),
    "breast-cancer-wisconsin.data": ({"id": "1", "label": "11"}, 699, (2, 10), 1, 11, [5, 1, 1, 1, 2]),
    "winequality-red.csv": ({"label": "quality"}, 1599, (1, 11), None, 12, [7.4, 0.7, 0, 1.9]),
    "seeds_dataset.txt": ({"label": "8"}, 210, (1, 7), None, 8, [15.26, 14.84, 0.871]),
    "synthetic_control.data": ({}, 600, (1, 60), None, None, [28.7812, 34.4632]),
    "penguins.csv": ({"label": "species", "features": "3-6"}, 344, (3, 6), None, 1, [39.1, 18.7, 181, 3750]),
    "Mall_Customers.csv": ({}, 200, (3, 5), 1, None, [19, 15, 39]),
    "datingTestSet.txt": ({}, 1000, (1, 3), None, None, [40920, 8.326976, 0.953952]),
    "USArrests.csv": ({}, 50, (2, 5), 1, None, [13.2, 236, 58, 21.2]),
    "sample_kmeans_data.txt": ({}, 6, (2, 4), None, 1, [0, 0, 0]),
    "heart_scale": ({}, 270, (2, 14), None, 1, [0.708333, 1, 1, -0.320755]),
    "heart.statlog.arff": ({}, 270, (1, 13), None, 14, [70, 1, 4, 130, 322]),
}
ROWS_WITH_GAPS = {"breast-cancer-wisconsin.data": 16, "penguins.csv": 2}
LABELLED_BY_TEXT = {
    "iris.data": {"Iris-setosa", "Iris-versicolor", "Iris-virginica"},
    "wdbc.data": {"B", "M"},
    "datingTestSet.txt": {"didntLike", "smallDoses", "largeDoses"},
    "heart_scale": {"+1", "-1"},
    "heart.statlog.arff": {"absent", "present"},
}


def flags(name):
    return [word for option, value in READINGS[name][0].items() for word in (f"--{option}", value)]


@pytest.mark.parametrize("name", READINGS)
def test_file_is_read_as_published(read, public_data, name):
    options, rows, (first, last), row_id, label, start = READINGS[name]
    found = read(public_data / "as-saved" / name, gaps=True, **options)
    names = [None, *found.table.sources[0].layout.names]
    assert np.shape(found.features) == (rows, last - first + 1)
    assert list(found.roles.features) == names[first : last + 1]
    assert (found.roles.id, found.roles.label) == (names[row_id or 0], names[label or 0])
    assert found.features[0][: len(start)] == start
    assert len({row for row, _ in found.gaps}) == ROWS_WITH_GAPS.get(name, 0)


@pytest.mark.parametrize("name", LABELLED_BY_TEXT)
def test_knn_finds_a_text_label_unaided(drive, public_data, name):
    path = public_data / "as-saved" / name
    outcome = drive("knn", path, "--train", path, "-k", 1, *flags(name))
    assert set(outcome.results) == LABELLED_BY_TEXT[name]
    assert outcome.summary["correct"] == READINGS[name][1]


@pytest.mark.parametrize("name", READINGS)
def test_kmeans_gives_each_row_a_line(drive, public_data, name):
    remedy = ["--skip-bad-rows"] * (name in ROWS_WITH_GAPS)
    outcome = drive("kmeans", public_data / "as-saved" / name, "-k", 2, *flags(name), *remedy)
    assert len(outcome.lines) == READINGS[name][1]
    assert outcome.results.count("\\N") == ROWS_WITH_GAPS.get(name, 0)


def test_ids_keep_their_spelling(read, public_data):
    assert read(public_data / "as-saved/Mall_Customers.csv").kept[:2] == ["0001", "0002"]
    assert read(public_data / "as-saved/USArrests.csv").kept[28] == "New Hampshire"
    trips = read(public_data / "as-saved/porto_train_1k.csv.gz", gaps=True)
    assert (len(trips.kept), trips.kept[0]) == (999, "1372636858620000589")
