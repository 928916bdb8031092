"""What the cluster runners do that needs no cluster."""

import os
import subprocess
import sys
import tarfile

import pytest

from mr_algos.mapreduce import task
from mr_algos.mapreduce.cluster.archives import code_archive
from mr_algos.mapreduce.cluster.java import cause
from mr_algos.mapreduce.notes import DRIVER_PREFIX, note, notes_last
from mr_algos.mapreduce.results import Results


def test_notes_are_cut_from_the_end_of_a_part_and_rows_never_pass_for_them(tmp_path):
    lookalike = bytes(note("a row"))
    part = tmp_path / "part"
    part.write_bytes(b"".join(notes_last([note("first"), b"a\nb\n", note("second"), lookalike])))
    results = Results([], tmp_path)
    results.take_notes(part)
    assert results.of(str) == ["first", "second"]
    assert part.read_bytes() == b"a\nb\n" + lookalike


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_row_that_starts_as_a_note_does_stays_a_row(drive, write, runner):
    row = DRIVER_PREFIX.decode() + "\tx"
    model = drive("kmeans", write("fit.csv", "text,x\na,1\nb,2\n"), "-k", "1").folder / "model.json"
    table = write("rows.csv", f"text,x\n{row},1\nb,2\n")
    found = drive("predict", table, "--model", model, "--delimiter", ",", "-r", runner)
    assert found.lines == [f"{row},1\tc1", "b,2\tc1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-r", "hadoop", "--hadoop-bin", "no-hadoop"], "no-hadoop was not found; set HADOOP_HOME"),
        (["-r", "hadoop", "--hadoop-bin", "true", "--hadoop-streaming-jar", "no.jar"], "no.jar was not found"),
        (["-r", "spark", "--spark-submit-bin", "no-spark"], "no-spark was not found; install Spark"),
        (["-r", "spark", "--spark-deploy-mode", "cluster"], "--spark-deploy-mode is client"),
        (["-r", "hadoop", "-D", "mapreduce.job.reduces=many"], "is a whole number, not 'many'"),
        (["-o", "hdfs:///result"], "hdfs:///result is on a cluster: add -r hadoop"),
    ],
)
def test_what_is_missing_is_named_with_the_remedy(drive, options, message):
    assert message in drive("knn", *options, status=2, folder=False).err.splitlines()[-1]


def test_a_hadoop_that_does_not_start_is_quoted(drive, write):
    hadoop = write("hadoop", "#!/bin/sh\necho 'ERROR: JAVA_HOME is not set' >&2\nexit 1\n")
    hadoop.chmod(0o755)
    found = drive("knn", "-r", "hadoop", "--hadoop-bin", hadoop, "--hadoop-streaming-jar", hadoop, status=3)
    assert found.err.endswith("did not start: ERROR: JAVA_HOME is not set\n")


def test_the_cause_of_a_stack_trace_is_its_innermost_exception():
    trace = """Error: java.lang.RuntimeException: Error in configuring object
\tat org.apache.hadoop.util.ReflectionUtils.setJobConf(ReflectionUtils.java:115)
Caused by: java.io.IOException: Cannot run program "python0": error=2, No such file or directory
\tat java.base/java.lang.ProcessBuilder.start(ProcessBuilder.java:1143)
Caused by: java.io.IOException: error=2, No such file or directory
\t... 24 more
"""
    assert cause(trace) == 'IOException: Cannot run program "python0": error=2, No such file or directory'
    memory = "[11:24:18.536]Container [pid=7] is running 9B beyond the 'PHYSICAL' memory limit.\nDump\nExit code 143"
    assert cause(memory) == "Container [pid=7] is running 9B beyond the 'PHYSICAL' memory limit."


def test_the_same_code_makes_the_same_archive_and_a_bare_python_can_start_it(tmp_path):
    (name, build), (again, rebuild) = code_archive(tmp_path / "a"), code_archive(tmp_path / "b")
    assert name == again and build().read_bytes() == rebuild().read_bytes()
    with tarfile.open(tmp_path / "a" / name) as archive:
        archive.extractall(tmp_path / task.CODE, filter="data")
    command = [sys.executable, "-S", task.__file__, "--step-num=0", "--mapper", "mr_algos.knn.mr_map:MRKnnMap"]
    with open(tmp_path / "part", "wb") as part:
        subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": task.CODE}, input=b"1,2\n", stdout=part, check=True)
    results = Results([], tmp_path)
    results.take_notes(tmp_path / "part")
    assert "cannot run tasks: No module named" in str(results.of(ImportError)[0])


def test_kernels_are_kept_only_in_a_private_folder(tmp_path):
    assert task.private_folder(str(tmp_path / "new")) == str(tmp_path / "new")
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    (tmp_path / "link").symlink_to(tmp_path / "new")
    assert task.private_folder(str(tmp_path / "open")) == task.private_folder(str(tmp_path / "link")) == os.getcwd()
