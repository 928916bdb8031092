"""What is particular to HDFS and YARN. Run under with-hadoop."""

import gzip
import json
import os
import re
import signal
import subprocess
import sys
import tarfile
from functools import partial
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest

from mr_algos.mapreduce.cluster import inputs
from mr_algos.mapreduce.cluster.files import Files

pytestmark = pytest.mark.hadoop

ROOT = Path(__file__).parents[2]
SAMPLE = [sys.executable, "-m", "drivers.knn"]
ANSWERS = "1000\tc1\n1001\tc3\n1003\tc1\n1004\tc1\n1005\tc3\n1006\tc2\n"
APPLICATION = r"application_\d+_\d+"


def output_of(*command):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, encoding="utf-8").stdout


def hdfs(*arguments):
    return output_of("hadoop", "fs", *arguments)


@pytest.fixture
def remote():
    """A new name on HDFS."""
    return f"hdfs:///tmp/{uuid4().hex}"


def test_the_sample_needs_one_jvm_and_leaves_nothing_behind(tmp_path, remote):
    calls = tmp_path / "calls"
    command = [*SAMPLE, "-r", "hadoop", "--hadoop-tmp-dir", remote]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | {"HADOOP_CALL_LOG": str(calls)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, ANSWERS), done.stderr
    assert re.search(f"MRKnnSort.*{APPLICATION}", done.stderr)
    assert len(calls.read_text().splitlines()) == 1
    assert hdfs("-ls", remote) == ""


def test_the_nodes_have_nothing_but_python(drive):
    found = drive("knn", "-r", "hadoop", "--deps-on-nodes", status=3)
    assert re.search(f"cannot run tasks: No module named '(numpy|mrjob)'.*{APPLICATION}", found.err)


def test_a_node_says_that_its_python_does_not_match(drive, write, tmp_path):
    write("site/numpy/_core/_multiarray_umath.cpython-399-x86_64-linux-gnu.so", "")
    with tarfile.open(tmp_path / "deps.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "site/numpy", "numpy")
    found = drive("knn", "-r", "hadoop", "--plan", "map", "--deps-archive", tmp_path / "deps.tar.gz", status=3)
    assert f"are for cpython-399-x86_64-linux-gnu; add --node-platform 3.{sys.version_info[1]}-" in found.err


def test_a_job_that_fails_gives_its_cause_in_one_line(drive):
    found = drive("knn", "-r", "hadoop", "--python-bin", "python0", "-D", "mapreduce.map.maxattempts=1", status=3)
    assert re.fullmatch(f"error: the job failed: .*python0.*{APPLICATION}.*", found.err.splitlines()[-1])


def test_attempts_that_are_killed_half_way_do_not_change_the_answer(drive, write, tied, tmp_path):
    script = write(
        "unlucky.sh",
        f"""case $mapreduce_task_attempt_id in *_m_000001_0 | *_r_000001_0)
            head -n 500 | python3 "$@"
            cat >/dev/null
            echo >>'{tmp_path}/killed'
            kill -9 $$
        esac
        exec python3 "$@"
        """,
    )
    options = ["--files", script, "--task-python-bin", "sh unlucky.sh", "--splits", 3, "-D", "mapreduce.job.reduces=2"]
    found = drive("knn", *tied, "--plan", "sort", "-r", "hadoop", *options)
    expected = drive("knn", *tied)
    assert (tmp_path / "killed").read_text() == "\n\n"
    assert sorted(found.lines) == sorted(expected.lines)
    assert found.summary["confusion"] == expected.summary["confusion"]


@pytest.mark.parametrize(
    ("runner", "stop"),
    [
        (["hadoop", "--hadoop-tmp-dir"], signal.SIGTERM),
        (["spark", "--spark-master", "yarn", "--spark-tmp-dir"], signal.SIGINT),
    ],
    ids=["hadoop", "spark"],
)
def test_a_signal_ends_the_application_and_leaves_nothing(remote, runner, stop):
    command = [*SAMPLE, "-r", *runner, f"{remote}/temporary", "--setup", "sleep 300", "-o", f"{remote}/result"]
    heeding = partial(signal.signal, stop, signal.SIG_DFL)  # a shell's background jobs ignore SIGINT
    with subprocess.Popen(
        command, cwd=ROOT, stderr=subprocess.PIPE, text=True, process_group=0, preexec_fn=heeding
    ) as driver:
        application = next(match[0] for line in driver.stderr if (match := re.search(APPLICATION, line)))
        os.killpg(driver.pid, stop)
        assert (driver.stderr.read(), driver.wait()) == ("interrupted\n", 128 + stop)
    assert re.search(r"\sState : (KILLED|FINISH)", output_of("yarn", "application", "-status", application))
    assert [line.rpartition("/")[2] for line in hdfs("-ls", "-R", remote).splitlines()] == ["temporary"]
    assert application not in hdfs("-ls", "-R", "/user")


@pytest.fixture
def messy(write, tmp_path):
    """A table in parts, each with a byte order mark, a title, a header, CRLF, quotes and an unusable row."""
    random = np.random.default_rng(3)
    parts = {"city=北京/a, [1].csv": 8000, "city=上海/a, [1].csv": 50, "city=Oslo/{z}'s.gz": 16_000}
    for number, (name, count) in enumerate(parts.items()):
        cells = random.normal(size=(count, 2)).round(5).tolist()
        rows = [
            f'"Zoë ""{number}"", {row}";{x};{y};{"ab"[x > y]}'.replace(".", ",") for row, (x, y) in enumerate(cells)
        ]
        text = "\r\n".join(
            ["\ufeffSurvey of June", "id;x;y;label", *rows[:-9], "", f"bad {number};1;n/k;a", *rows[-9:]]
        )
        write(f"messy table/{name}", gzip.compress(text.encode()) if name.endswith("gz") else text)
    write("messy table/_SUCCESS", "not a row")
    return tmp_path / "messy table"


@pytest.mark.parametrize(
    "runner",
    [["hadoop", "-D", "mapreduce.map.env=LC_ALL=C"], ["spark"]],
    ids=["hadoop", "spark"],
)
def test_a_messy_table_goes_from_hdfs_to_hdfs(drive, messy, remote, tmp_path, monkeypatch, runner):
    # The two larger parts are opened by their ends, as really large ones are.
    monkeypatch.setattr(inputs, "SMALL_BYTES", 0)
    monkeypatch.setattr(inputs, "END_BYTES", 1 << 16)
    uploads, put = [], Files.put
    monkeypatch.setattr(Files, "put", lambda files, file, uri: uploads.append(uri) or put(files, file, uri))
    hdfs("-put", messy.as_uri().replace("%5B", "%5C%5B"), remote)
    options = ["--skip-bad-rows", "--keep", "id,city", "--plan", "sort", "--splits", "3"]
    expected = drive("knn", messy, "--train", messy, *options)
    result = f"{remote} result, é"
    drive("knn", remote, "--train", remote, *options, "-r", *runner, "-o", result, folder=False)
    assert not [uri for uri in uploads if uri.endswith("/rows") or "/rows/" in uri]
    assert sorted(hdfs("-cat", f"{result}/rows/*").splitlines()) == sorted(expected.lines)
    assert json.loads(hdfs("-cat", f"{result}/summary.json")) | {"jobs": 0} == expected.summary | {"jobs": 0}
    skipped = (expected.folder / "skipped/part-00000").read_text(encoding="utf-8").replace(str(messy), remote)
    assert sorted(hdfs("-cat", f"{result}/skipped/*").splitlines()) == sorted(skipped.splitlines())


def test_one_file_on_hdfs_can_be_both_sides_of_a_join(drive, tied, remote):
    hdfs("-put", tied[0], remote)
    found = drive("knn", remote, "--train", remote, "--plan", "join", "-r", "hadoop")
    assert sorted(found.lines) == sorted(drive("knn", tied[0], "--train", tied[0]).lines)


def test_only_an_earlier_result_on_hdfs_is_replaced(drive, tied, remote):
    model = drive("kmeans", tied[0], "-k", "3")
    hdfs("-put", model.folder, remote)

    def predict(table, output, *options, status):
        arguments = [table, "--model", f"{remote}/model.json", "-r", "hadoop", "-o", output, *options]
        return drive("predict", *arguments, status=status, folder=False).err

    assert "add --overwrite" in predict(tied[0], remote, status=2)
    assert "holds more than an earlier result" in predict(tied[0], "hdfs:///tmp", "--overwrite", status=2)
    assert "is an input" in predict(f"{remote}/rows", remote, "--overwrite", status=2)
    assert "no such file" in predict(f"{remote}-missing", f"{remote}-2", status=1)
    hdfs("-put", drive("knn").folder, f"{remote}-2")
    predict(tied[0], f"{remote}-2", "--overwrite", status=0)
    assert hdfs("-cat", f"{remote}-2/rows/*").splitlines() == model.lines
    assert ".mr_algos-" not in hdfs("-ls", "/tmp")
