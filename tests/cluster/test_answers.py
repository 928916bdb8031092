"""Every algorithm gives on a cluster what it gives inline."""

import gzip

import numpy as np
import pytest

from mr_algos.cltree import run as cltree_run
from mr_algos.knn.job import KnnJob

HADOOP = pytest.param(["-r", "hadoop"], marks=pytest.mark.hadoop, id="hadoop")
SPARK = pytest.param(["-r", "spark"], marks=pytest.mark.spark, id="spark")
SPARK_ON_YARN = pytest.param(["-r", "spark", "--spark-master", "yarn"], marks=pytest.mark.hadoop, id="spark-on-yarn")
SPREAD = ["--splits", "3", "-D", "mapreduce.job.reduces=2"]


def assert_same(found, expected, *files):
    assert sorted(found.lines) == sorted(expected.lines)
    assert found.summary | {"jobs": 0} == expected.summary | {"jobs": 0}
    for name in files:
        assert (found.folder / name).read_bytes() == (expected.folder / name).read_bytes(), name


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
@pytest.mark.parametrize("runner", [HADOOP, SPARK, SPARK_ON_YARN])
def test_every_plan_lists_the_same_neighbours_despite_ties_across_splits(drive, tied, runner, plan):
    arguments = [*tied, "--result", "neighbours", "--memory", 1 if plan == "join" else 512]
    found = drive("knn", *arguments, "--plan", plan, *runner, *SPREAD)
    assert sorted(found.lines) == sorted(drive("knn", *arguments, "--plan", "map").lines)
    assert len(list(found.folder.glob("rows/part-*"))) >= {"map": 3, "sort": 2, "join": 2}[plan]


@pytest.mark.hadoop
def test_neighbours_keep_their_row_numbers_where_size_decides_the_splits(drive, write):
    rows = np.random.default_rng(4).normal(size=(300_000, 3))
    train, queries = write("train.csv", rows, list("xyz")), write("queries.csv", rows[::50_000], list("xyz"))
    assert train.stat().st_size > KnnJob.bytes_per_task
    options = ["-k", 1, "--result", "neighbours", "--plan", "sort", "-r", "hadoop"]
    found = drive("knn", queries, "--train", train, *options)
    assert sorted(int(line.split("\t")[-2]) for line in found.lines) == list(range(1, 300_001, 50_000))


@pytest.mark.parametrize("runner", [HADOOP, SPARK])
def test_bare_results_keep_the_order_of_the_input(drive, write, tied, runner):
    queries = tied[0].read_text().splitlines(keepends=True)
    # Hadoop numbers its tasks from the largest split down.
    small, large = (
        write("it's é, 1.csv", "".join(queries[:40])),
        write("b.gz", gzip.compress("".join(queries).encode())),
    )
    arguments = [small, large, *tied[1:], "--keep", "none", "--format", "csv"]
    assert drive("knn", *arguments, *runner, *SPREAD).lines == drive("knn", *arguments).lines


@pytest.mark.parametrize("runner", [HADOOP, SPARK])
def test_a_bad_row_in_the_last_split_is_reported_as_inline_reports_it(drive, tied, runner):
    with tied[0].open("a") as queries:
        queries.write("t9,1,oops,3,a\n")
    expected = drive("knn", *tied, status=1).err.splitlines()[-1]
    assert "queries.csv, line 1502" in expected and "t9,1,oops,3,a" in expected
    found = drive("knn", *tied, *runner, *SPREAD, status=1)
    assert found.err.splitlines()[-1].startswith((f"{expected} (application_", f"{expected} (local-"))
    assert not found.folder.exists()


@pytest.mark.parametrize("runner", [HADOOP, SPARK])
def test_the_k_means_example_runs_as_three_chained_steps(drive, runner):
    found = drive("kmeans", *runner)
    assert_same(found, drive("kmeans"), "centres.txt", "model.json")
    assert found.summary["iterations"] == 3 and found.summary["jobs"] >= found.summary["passes"] + 2


@pytest.mark.parametrize("runner", [HADOOP, SPARK])
def test_k_means_finds_the_same_centres_to_the_bit(drive, write, runner):
    random = np.random.default_rng(1)
    rows = random.normal(size=(40_000, 3)) + 3 * random.integers(0, 2, (40_000, 3))
    arguments = [write("rows.csv", rows, ["x", "y", "z"]), "-k", "8", "--scale", "zscore"]
    assert_same(drive("kmeans", *arguments, *runner, *SPREAD), drive("kmeans", *arguments), "centres.txt", "model.json")


@pytest.mark.parametrize("runner", [HADOOP, SPARK])
def test_cltree_finds_the_same_rules(drive, write, monkeypatch, runner):
    # So that a small table is grown range by range, as a large one is.
    monkeypatch.setattr(cltree_run, "SAMPLE_ROWS", 2000)
    monkeypatch.setattr(cltree_run, "RANGE_ROWS", 300)
    random = np.random.default_rng(2)
    boxes = [random.uniform(low, low + 15, (2500, 3)) for low in (10, 60)]
    table = write("rows.csv", random.permutation(np.vstack([*boxes, random.uniform(0, 100, (500, 3))])), list("xyz"))
    found = drive("cltree", table, *runner, *SPREAD)
    assert_same(found, drive("cltree", table), "rules.txt", "model.json")
    assert found.summary["passes"] > 2 and {"c1", "c2"} <= set(found.results)


@pytest.mark.spark
def test_a_callers_own_spark_session_is_left_alone(drive):
    from pyspark.sql import SparkSession

    settings = {"spark.master": "local[1]", "spark.ui.enabled": False, "spark.driver.host": "127.0.0.1"}
    with SparkSession.builder.config(map=settings).getOrCreate() as own:
        assert "Spark session already" in drive("knn", "-r", "spark", status=2).err
        assert own.range(3).count() == 3
    assert sorted(drive("knn", "-r", "spark").lines) == drive("knn").lines
