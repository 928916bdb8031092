import re
import subprocess
import sys

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from report.pages import read_page

from mr_algos.report.cloud import Cloud, Column, flattened
from mr_algos.report.markup import formula
from mr_algos.report.rulers import date_ruler, number_ruler

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

AWKWARD = ["_hidden", r"$5 to $9 \frac{", "<script>alert(1)</script> & 'co'", "東京　都"]
CORNERS = np.array([[0, 0], [20, 0], [0, 20]])


def blobs(centres, rows=300, names="abc"):
    random = np.random.default_rng(0)
    groups = np.arange(rows) % len(centres)
    values = (np.array(centres)[groups] + random.uniform(-1, 1, (rows, len(centres[0])))).round(3)
    return [[*row, names[group]] for row, group in zip(values.tolist(), groups, strict=True)]


def tints(element):
    return {chip.text: chip.all("i")[0].style["background"] for chip in element.all("span.chip")}


def nearest_tint(colour, palette):
    """The name whose tint, laid thinly over white, gives this colour."""
    directions = {name: 1 - np.array(to_rgb(tint)) for name, tint in palette.items()}
    assert colour.min() < 250
    return max(directions, key=lambda name: (255 - colour) @ directions[name] / np.linalg.norm(directions[name]))


def test_confusion_matrix_worked_by_hand(drive, write):
    # With k = 1, 0 and 1 are given a, and 9 and 10 b. The labels say that 1 is b.
    train = write("train.csv", "x,label\n0,a\n10,b\n")
    queries = write("queries.csv", "x,label\n0,a\n1,b\n9,b\n10,b\n")
    page = read_page(drive("knn", queries, "--train", train, "-k", 1, "--report"))
    assert page.texts("h1") == ["3 of 4 rows in queries.csv classified correctly"]
    assert page.headlines()["accuracy"] == "75.0%"
    assert page.headlines()["balanced accuracy"] == "83.3%"
    assert page.section("Confusion matrix").rows() == [["a", "1", ""], ["b", "1", "2"]]
    assert page.section("Each class").rows() == [["a", "1", "50.0%", "100.0%", ""], ["b", "3", "100.0%", "66.7%", ""]]


@pytest.mark.parametrize("options", [["--plan", "map"], ["--plan", "sort", "--scale", "zscore"], ["--plan", "join"]])
def test_decision_regions_have_their_classes_colours(drive, write, options):
    train = write("train.csv", blobs(CORNERS), ["x", "y", "label"])
    page = read_page(drive("knn", "--train", train, "--leave-one-out", "-k", "1-4", "--report", *options))
    regions = page.section("Decision regions")
    found = [nearest_tint(regions.colour_at(x, y), tints(regions)) for x, y in [(6, 6), (13, 6), (6, 13)]]
    assert found == ["a", "b", "c"]
    assert "k = 1," in page.section("Accuracy by k").text


def test_kmeans_profiles_worked_by_hand(drive, write):
    # The centres are (1, 10) and (9, 10).
    # The mean age is 3, so the squares sum to 9 + 4 + 1 + 36 = 50, of which 2 are within clusters.
    rows = write("rows.csv", "age,height\n0,10\n1,10\n2,10\n9,10\n")
    page = read_page(drive("kmeans", rows, "-k", 2, "--report"))
    assert page.headlines()["of the variance explained"] == "96%"
    assert page.section("What sets each cluster apart").rows() == [
        ["c1low age", "3 · 75%", "1.00", "10"],
        ["c2high age", "1 · 25%", "9.00", "10"],
    ]


def test_kmeans_areas_belong_to_the_nearest_centre(drive, write):
    rows = write("rows.csv", blobs(CORNERS), ["x", "y", "label"])
    outcome = drive("kmeans", rows, "-k", "2-4", "--scale", "minmax", "--report")
    page = read_page(outcome)
    clusters = page.section("The clusters")
    for name, (x, y) in outcome.summary["centres"].items():
        assert nearest_tint(clusters.colour_at(6 + 0.35 * x, 6 + 0.35 * y), tints(clusters)) == name
    assert sorted(clusters.texts("span.pin")) == ["c1", "c2", "c3"]
    assert len(page.section("Choosing k").all("img")) == 2


def test_convergence_is_drawn_when_the_centres_move(drive):
    outcome = drive("kmeans", "--report")
    convergence = read_page(outcome).section("Convergence")
    assert "341.5 at the seeds" in convergence.text
    assert convergence.texts("span.x") == ["0", "1", "2", "3"]


def test_cltree_rules_and_tree_account_for_every_row(drive):
    outcome = drive("cltree", "--report")
    page, summary = read_page(outcome), outcome.summary
    assert page.section("Rules").texts("code") == [found["rule"] for found in summary["rules"].values()]
    sizes = dict.fromkeys(summary["sizes"], 0)
    for case in page.section("The tree").all("div.case"):
        sizes[case.texts("span.outcome")[0]] += int(case.texts("span.rows")[0].replace(",", ""))
    assert sum(sizes.values()) == summary["rows"]
    # The tree shares out the few rows with a missing cell, where labelling sends them all one way.
    assert sizes == pytest.approx(summary["sizes"], abs=15)


def test_cltree_tree_explains_its_noise_under_no_noise(drive):
    page = read_page(drive("cltree", "--no-noise", "--report"))
    assert page.headlines()["noise"] == "0.0%"
    assert "likeliest cluster" in page.section("The tree").text


def test_cltree_tree_gives_rows_their_clusters_when_read_as_written(drive, write):
    rows = blobs(CORNERS, 900)
    outcome = drive("cltree", write("rows.csv", rows, ["x", "y", "label"]), "--label", "label", "--report")

    def follow(cases, values):
        for case in cases:
            line = case.children[0] if case.name == "details" else case
            name, sign, edge = [None, None, None, *line.texts("span.test")[0].split()][-3:]
            if edge == "else" or (values[name] < float(edge)) == (sign == "<"):
                return line.texts("span.outcome")[0] if line is case else follow(case.children[1:], values)
        raise AssertionError("no case fits")

    page = read_page(outcome)
    assert [follow(page.all("div.tree")[0].children, {"x": x, "y": y}) for x, y, _ in rows] == outcome.results
    assert page.section("Regions").colour_at(17, 17).min() > 250


def test_cltree_regions_are_drawn_where_the_clusters_are(drive, write):
    outcome = drive("cltree", write("rows.csv", blobs(CORNERS * 0.3, 300), ["x", "y", "label"]), "--report")
    page = read_page(outcome)
    regions, palette = page.section("Regions"), tints(page.section("Rules"))
    for (x, y), name in zip(CORNERS * 0.3, outcome.results, strict=False):
        near = [regions.colour_at(x + shift, y + 0.4) for shift in np.linspace(-0.6, 0.6, 15)]
        assert nearest_tint(np.median(near, axis=0), palette) == name


@pytest.mark.parametrize("driver", ["kmeans", "cltree"])
def test_predict_reports_the_sizes(drive, write, driver):
    rows = write("rows.csv", blobs(CORNERS), ["x", "y", "label"])
    model = drive(driver, rows, "--label", "label", *["-k", 3] * (driver == "kmeans")).folder
    outcome = drive("predict", rows, "--model", model, "--report")
    page = read_page(outcome)
    assert {name: int(count) for name, count, *_ in page.section("Sizes").rows()} == outcome.summary["sizes"]
    assert page.headlines()["agreement with the labels"] == f"{outcome.summary['adjusted_rand_index']:.3f}"


def test_means_and_neighbours_have_pages_of_their_own(drive, write):
    # Rows 10 apart on a line, so each row's nearest other is at 10.
    rows = write("rows.csv", [[10 * n, 3 * n] for n in range(40)], ["x", "price"])
    common = "--train", rows, "--label", "price", "--leave-one-out", "--report"
    means = drive("knn", *common, "--result", "mean", "-k", "1-3")
    assert float(read_page(means).headlines()["RMSE"]) == pytest.approx(means.summary["rmse"], rel=1e-3)
    assert "k = 2," in read_page(means).section("Error by k").text
    page = read_page(drive("knn", *common, "--result", "neighbours", "-k", 1))
    ticks = [float(text) for text in page.section("How near neighbours are").texts("span.y")]
    assert np.mean(ticks) == 10


@pytest.mark.parametrize("driver", ["knn", "kmeans", "cltree"])
def test_users_text_stays_text(drive, write, driver):
    rows = write("<img src=x> $a$.csv", blobs([[0, 0], [9, 0], [0, 9], [9, 9]], 400, AWKWARD), [*AWKWARD[1:3], "label"])
    options = {"knn": ["--train", rows], "kmeans": ["-k", 4], "cltree": []}[driver]
    page = read_page(drive(driver, rows, "--label", "label", "--report", *options))
    assert rows.name in page.texts("h1")[0]
    assert [AWKWARD[1] + " →", "↑ " + AWKWARD[2]] == page.texts("div.across")[:1] + page.texts("div.up")[:1]
    assert driver != "knn" or set(page.all("div.legend")[0].texts("span.chip")) == set(AWKWARD)
    assert not page.all("script")
    for element in page.walk():
        assert "href" not in element.attributes
        assert element.attributes.get("src", "data:image/png;").startswith("data:image/png;")
    assert not re.search(r"url\(|@import", page.texts("style")[0])


def test_right_to_left_names_leave_a_rule_in_order():
    assert formula("1 <= سن <= 3 and <b>") == "1 &lt;= <bdi>سن</bdi> &lt;= 3 and &lt;b&gt;"


ODD_TABLES = {
    "one row": [[1, 2, "a"]],
    "equal rows": [[5, 5, 5, "a"]] * 20,
    "one column": blobs([[0], [9], [20]]),
    "huge": [[x * 1e98, y * 1e98, x * y, label] for x, y, label in blobs(CORNERS)],
    "tiny": [[x * 1e-150, y * 1e-300, y * 1e-300, label] for x, y, label in blobs(CORNERS)],
    "far from zero": [[1e15 + round(x), 1e9 + y / 1e6, label] for x, y, label in blobs(CORNERS)],
    "an outlier": [*blobs(CORNERS), [1e12, -1e12, "a"]],
}


@pytest.mark.parametrize("driver", ["knn", "kmeans", "cltree"])
@pytest.mark.parametrize("shape", ODD_TABLES)
def test_odd_tables_are_drawn(drive, write, driver, shape):
    table = ODD_TABLES[shape]
    rows = write("rows.csv", table, [*"xyz"[: len(table[0]) - 1], "label"])
    k = ["-k", min(len(table), 3)]
    options = {"knn": ["--train", rows, *k], "kmeans": k, "cltree": []}[driver]
    outcome = drive(driver, rows, "--label", "label", "--report", *options)
    page = read_page(outcome)
    assert str(len(table)) in page.headlines().values()
    assert not re.search(r"\b(nan|inf)\b", page.all("body")[0].text + "".join(str(e.style) for e in page.walk()))


@pytest.mark.parametrize("driver", ["knn", "kmeans"])
@pytest.mark.parametrize("features", ["plan", "plan,city", "age,joined,plan"])
def test_categories_dates_and_gaps_are_drawn(drive, driver, features):
    rows = "sample_data/customers.csv"
    options = ["--train", rows, "--metric", "cosine"] if driver == "knn" else ["-k", 3, "--weight", "visits"]
    options += ["--features", features, "--categorical", "plan,city", "--impute", "mean", "--scale", "zscore"]
    figure = read_page(drive(driver, rows, "--label", "label", "--report", *options)).all("figure")[0]
    assert ("2022" if "joined" in features else "yes") in figure.texts("span.y")


def test_page_is_bounded_with_many_classes_and_columns(drive, write):
    centres = np.random.default_rng(0).normal(size=(300, 120)) * 5
    rows = write("rows.csv", blobs(centres, 1200, [f"class {n}" for n in range(300)]))
    for outcome in (drive("knn", rows, "--train", rows, "--report"), drive("kmeans", rows, "-k", 130, "--report")):
        assert (outcome.folder / "report.html").stat().st_size < 2_500_000
        assert re.search(r"(200|30) more are in summary\.json", read_page(outcome).text)


def test_page_is_the_same_however_the_work_is_divided(drive, write):
    rows = write("rows.csv", blobs(CORNERS, 6000), ["x", "y", "label"])
    common = "knn", rows, "--train", rows, "--plan", "sort", "--report"
    first, second = (drive(*common, *how).folder / "report.html" for how in (["--splits", 7], ["-r", "local"]))
    assert first.read_bytes() == second.read_bytes()
    assert "one of 5,000 sampled training rows" in first.read_text(encoding="utf-8")


def test_users_matplotlib_settings_change_nothing(drive):
    plain = drive("kmeans", "--report").folder / "report.html"
    with matplotlib.rc_context({"savefig.bbox": "tight", "savefig.dpi": 20, "figure.facecolor": "black"}):
        assert (drive("kmeans", "--report").folder / "report.html").read_bytes() == plain.read_bytes()


def test_missing_matplotlib_is_refused_before_the_input_is_opened(drive, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    outcome = drive("kmeans", "no-such-file.csv", "-k", 2, "--report", status=2)
    assert "pip install matplotlib" in outcome.err
    assert not outcome.folder.exists()


def test_matplotlib_is_not_imported_without_report(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "drivers.knn", "-o", tmp_path / "result"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imports
    assert "matplotlib" not in imports


def test_telling_columns_are_found_among_noise():
    rows = np.random.default_rng(0).uniform(size=(2000, 40))
    groups = (rows[:, 7] > 0.5) * 2 + (rows[:, 31] > 0.5)
    assert Cloud([Column(str(n)) for n in range(40)], rows, groups, ["red"] * 4).telling_columns() == [7, 31]


def test_principal_components_match_a_full_decomposition():
    rows = np.random.default_rng(0).normal(size=(500, 30)) * 0.8 ** np.arange(30) + 100
    flat, _, caption = flattened(Cloud([], rows, np.zeros(500, int), ["red"]), rows)
    turns, sizes, _ = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(np.abs(flat.rows), np.abs(turns * sizes)[:, :2], atol=1e-6)
    assert f"{(sizes[:2] ** 2).sum() / (sizes**2).sum():.0%}" in caption


def test_ticks_say_where_they_stand():
    random = np.random.default_rng(0)
    for _ in range(500):
        low = random.normal() * 10.0 ** random.integers(-12, 18)
        high = low + abs(low) * 10.0 ** random.uniform(-9, 2)
        ticks = number_ruler("", low, high).ticks
        read = [
            float(t.replace(",", "").replace("k", "e3").replace("M", "e6").replace("bn", "e9")) for t in ticks.values()
        ]
        assert ticks
        assert read == pytest.approx(list(ticks), abs=(high - low) / 1000, rel=0)


@pytest.mark.parametrize("seconds", [0, 1, 900, 86_400, 4e6, 3e7, 3e9, 2e11])
def test_date_ticks_say_where_they_stand(seconds):
    ticks = date_ruler("", 1.7e9, 1.7e9 + seconds).ticks
    assert ticks
    assert [np.datetime64(text, "s").astype(float) for text in ticks.values()] == list(ticks)
