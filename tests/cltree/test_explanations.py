"""Rules, SQL and pictures must all say what the model does."""

import shutil
import sqlite3
import subprocess
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mr_algos.cltree.clustering import cluster_name
from mr_algos.cltree.grid import NumberAxis
from mr_algos.cltree.pictures import to_graphviz
from mr_algos.cltree.rules import find_rules
from mr_algos.cltree.sql import to_sql
from mr_algos.cltree.wording import roundest, value_text
from tests.cltree import shapes

NAMES = ['the "plan"', "city's\\", "select", "âge\n", "when", "a & `b`"]
KINDS = ["category"] * 3 + ["number", "date", "number"]
TEXTS = {float(code): f'it\'s "{code}" ${{env:HOME}} \\' for code in range(100)}
NEW_YEAR_2024 = 1_704_067_200


def awkward_model():
    """(model, rows to label). The rows include values on every edge and fence, and unseen categories."""
    features, _ = shapes.mixed(6000, 0)
    random = np.random.default_rng(0)
    features[:, 4] = NEW_YEAR_2024 + (features[:, 4] * 30_000).round()
    features[random.random(features.shape) < 0.03] = np.nan
    model, _ = shapes.fit(features, NAMES, KINDS, TEXTS)
    probes = [features]
    for index, axis in enumerate(model.grid.axes):
        values = [99.0]
        if isinstance(axis, NumberAxis):
            values = [axis.edge(cut.edge) for cut in model.tree.cuts if cut and cut.axis == index]
            values += [axis.low_fence, axis.high_fence, axis.low_fence - 1, axis.high_fence + 1]
        for value in values:
            probes.append(features[:100].copy())
            probes[-1][:, axis.position] = value
    return model, np.concatenate(probes)


def sql_value(value, kind):
    if np.isnan(value):
        return None
    if kind == "date":
        return str(np.datetime64(round(value * 1000), "ms"))
    return TEXTS[value] if kind == "category" else value


def run_sql(model, features, names, kinds):
    columns = ", ".join('"{}"'.format(name.replace('"', '""')) for name in names)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE t ({columns})")
    rows = [list(map(sql_value, row, kinds)) for row in features.tolist()]
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(names))})", rows)
    labels = [label for (label,) in database.execute(f"SELECT {to_sql(model, 'sqlite')} FROM t ORDER BY rowid")]
    database.close()
    return labels


WAYS = [{}, {"gappy_axes": ()}, {"no_noise": True}, {"no_noise": True, "profiles_decide": True}]


@pytest.mark.parametrize("way", WAYS)
def test_sql_gives_every_row_the_models_label(way):
    model, features = awkward_model()
    model = replace(model, **way)
    assert len(model.clusters) >= 4
    assert run_sql(model, features, NAMES, KINDS) == list(map(cluster_name, model.assign(features)))


def as_arrow(features):
    columns = [[sql_value(value, kind) for value in column] for column, kind in zip(features.T, KINDS, strict=True)]
    return pa.table(columns, NAMES)


@pytest.mark.parametrize("way", WAYS)
def test_standard_sql_runs_in_duckdb(way):
    duckdb, (model, features) = pytest.importorskip("duckdb"), awkward_model()
    model = replace(model, **way)
    labels = duckdb.from_arrow(as_arrow(features)).query("t", f"SELECT {to_sql(model)} FROM t").fetchall()
    assert [label for (label,) in labels] == list(map(cluster_name, model.assign(features)))


@pytest.mark.spark
def test_spark_sql_runs_in_spark(tmp_path):
    from pyspark.sql import SparkSession

    model, features = awkward_model()
    pq.write_table(as_arrow(features), tmp_path / "t.parquet")
    builder = SparkSession.builder.master("local[1]").config("spark.sql.session.timeZone", "UTC")
    builder = builder.config("spark.ui.enabled", False).config("spark.sql.warehouse.dir", str(tmp_path))
    with builder.config("spark.driver.host", "127.0.0.1").getOrCreate() as spark:
        spark.read.parquet(f"file://{tmp_path}/t.parquet").createTempView("t")
        for way in (replace(model, **way) for way in WAYS):
            labels = spark.sql(f"SELECT {to_sql(way, 'spark')} FROM t").collect()
            assert [label for (label,) in labels] == list(map(cluster_name, way.assign(features)))


@pytest.mark.parametrize("clusters", [0, 1, 144])
def test_sql_runs_with_any_number_of_clusters(clusters):
    random = np.random.default_rng(0)
    features = random.normal(size=(9000, 2)) if clusters else random.random((9000, 2))
    if clusters > 1:
        features += 10 * random.integers(0, 12, (9000, 2))
    model = replace(shapes.fit(features, settings=replace(shapes.DEFAULTS, min_y=0.002))[0], no_noise=True)
    assert len(model.clusters) == pytest.approx(clusters, rel=0.05)
    labels = run_sql(model, features[:2000], ["x1", "x2"], ["number"] * 2)
    assert labels == list(map(cluster_name, model.assign(features[:2000])))


def test_rules_name_only_the_planted_conditions():
    model, sample = shapes.fit(shapes.mixed(20_000, 0)[0], shapes.MIXED_NAMES, shapes.MIXED_KINDS)
    rules = find_rules(model, sample)
    assert set(rules[3].text.split(" and ")) <= {"city = v9", "18 <= hour <= 22", "plan in {v2, v3}"}
    assert "100 <= spend <= 250" in rules[0].text
    assert all(rule.coverage > 0.9 and rule.precision > 0.9 and "sex" not in rule.text for rule in rules)


def test_a_rule_takes_in_the_missing_cells_of_its_cluster():
    random = np.random.default_rng(0)
    features = random.random((4000, 1)) + 3 * (np.arange(4000) % 4 == 0)[:, None]
    features[random.random(4000) < 0.4] = np.nan
    large, small = find_rules(*shapes.fit(features))
    assert large.text == "(0 <= x1 <= 1 or x1 = (missing))"
    assert min(large.coverage, small.coverage) > 0.95


def test_coverage_and_precision_are_those_of_the_printed_rule():
    features, _ = shapes.subspace(10_000, 0)
    model, sample = shapes.fit(features)
    clusters, rows = model.assign(features), [{f"x{i + 1}": x for i, x in enumerate(row)} for row in features]
    for cluster, rule in enumerate(find_rules(model, sample)):
        code = compile(rule.text, "rule", "eval")
        holds = np.array([eval(code, row) for row in rows])
        assert rule.coverage == holds[clusters == cluster].mean()
        assert rule.precision == (clusters[holds] == cluster).mean()


@pytest.mark.parametrize(
    ("kind", "value", "reach", "text"),
    [
        ("number", 701.915, -4.0, "700"),
        ("number", 0.12345, 0.002, "0.124"),
        ("number", 0.3, -0.5, "0"),
        ("date", NEW_YEAR_2024 + 200_000.0, -300_000.0, "2024-01-01"),
        ("date", NEW_YEAR_2024 + 30_000.0, 3000.0, "2024-01-01T09:00"),
        ("date", -1.0, 0.0, "1969-12-31T23:59:59"),
    ],
)
def test_bounds_move_to_the_roundest_value_in_reach(kind, value, reach, text):
    axis = NumberAxis("x", 0, kind, 1, 0, 1, 1, 0, 1)
    assert value_text(axis, roundest(axis, value, reach)) == text


@pytest.mark.skipif(shutil.which("dot") is None, reason="Graphviz is not installed")
def test_graphviz_accepts_any_names():
    source = to_graphviz(awkward_model()[0])
    drawn = subprocess.run(["dot", "-Tsvg"], input=source, capture_output=True, encoding="utf-8", check=True)
    assert "the &quot;plan&quot;" in drawn.stdout
    assert "when &lt; 2024" in drawn.stdout
