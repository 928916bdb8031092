"""Signals, full disks and closed pipes, with each driver a real process."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Runs predict, which signals itself on a call to `module:name`, so that the moment is always the same.
SIGNALLED = """
import os, pkgutil, sys
from drivers import command, predict

owner, name, number = pkgutil.resolve_name(sys.argv.pop(1)), sys.argv.pop(1), int(sys.argv.pop(1))
original = getattr(owner, name)

def signalled(*arguments):
    result = original(*arguments)
    setattr(owner, name, original)
    os.kill(os.getpid(), number)
    return result

setattr(owner, name, signalled)
command.launch(predict.main)
"""
MOMENTS = {
    "opening": ("mr_algos.records.staging", "survey"),
    "writing lines": ("mr_algos.records.output:Style", "named_lines"),
    "writing the summary": ("mr_algos.mapreduce.session", "json_text"),
    "replacing": ("pathlib:Path", "rename"),
}


@pytest.fixture(autouse=True)
def heeded_signals():
    """A driver goes on ignoring what its parent ignored, as under nohup."""
    before = {number: signal.signal(number, signal.default_int_handler) for number in (signal.SIGINT, signal.SIGHUP)}
    yield
    for number, handler in before.items():
        signal.signal(number, handler)


@pytest.fixture
def place(tmp_path, drive, good, model):
    """A folder with an earlier result, `out`, and an empty one for temporary files."""
    (tmp_path / "place/temporary").mkdir(parents=True)
    drive("predict", good, "--model", model, "--keep", "none", "-o", tmp_path / "place/out", folder=False)
    return tmp_path / "place"


@pytest.fixture
def start(place, model):
    processes = []

    def run(*words, program=("-m", "drivers.predict"), replace=True, **how):
        words = [*program, *words, "--model", model, "-q", *["-o", place / "out", "--overwrite"] * replace]
        how = {"stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(place / "temporary")}, **how}
        processes.append(subprocess.Popen([sys.executable, *map(str, words)], cwd=ROOT, text=True, **how))
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.kill()


def ending(process):
    said = process.stderr.read()
    return process.wait(), said


@pytest.mark.parametrize(
    ("moment", "number"),
    [*((moment, signal.SIGINT) for moment in MOMENTS), ("writing lines", signal.SIGTERM), ("opening", signal.SIGHUP)],
)
def test_a_signal_leaves_everything_as_it_was(start, good, place, snapshot, moment, number):
    before = snapshot(place)
    process = start(good, program=("-c", SIGNALLED, *MOMENTS[moment], int(number)))
    assert ending(process) == (128 + number, "interrupted\n")
    assert snapshot(place) == before


@pytest.mark.parametrize("moment", ["writing lines", "writing the summary"])
def test_a_kill_leaves_the_earlier_result_and_does_not_hinder_the_next_run(start, good, place, snapshot, moment):
    before = snapshot(place / "out")
    assert start(good, program=("-c", SIGNALLED, *MOMENTS[moment], 9)).wait() == -9
    assert snapshot(place / "out") == before
    assert ending(start(good)) == (0, "")
    assert (place / "out/rows/part-00000").read_text() == "a\tc1\nb\tc1\nc\tc2\nd\tc2\n"


def test_ctrl_c_ends_a_wait_for_input(start, place, snapshot):
    before = snapshot(place)
    process = start("-", stdin=subprocess.PIPE)
    process.stdin.write("1,2\n" * 100_000)  # more than a pipe holds, so the driver is reading when this returns
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    assert ending(process) == (130, "interrupted\n")
    assert snapshot(place) == before


def test_an_interrupt_that_python_drops_comes_again():
    program = """
import os, signal, threading
from drivers.command import launch

class Dropper:
    def __del__(self):
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Event().wait(60)

launch(lambda _: (Dropper() and None, threading.Event().wait(60)))
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (143, "interrupted\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_local_tasks_end_with_the_driver(start, good, write, place, snapshot, tmp_path, number):
    """The task holds a named pipe open and waits in its mapper. The pipe closes only when the task has ended."""
    os.mkfifo(alive := tmp_path / "alive")
    program = f"""
import runpy, sys, time
from mr_algos.records.output import Style

def stay(*_):
    with open({str(alive)!r}, "w") as pipe:
        print("started", file=pipe, flush=True)
        time.sleep(30)
        print("left running", file=pipe, flush=True)

Style.named_lines = stay
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""
    before, python = snapshot(place / "out"), f"{sys.executable} {write('python/stay.py', program)}"
    process = start(good, "-r", "local", "--python-bin", python)
    with open(alive) as pipe:
        assert pipe.readline() == "started\n"
        process.send_signal(number)
        assert pipe.read() == ""
    assert process.wait() in (128 + number, -9)
    assert snapshot(place / "out") == before


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_a_full_disk_is_a_failure_of_the_machine(start, write, place, snapshot, runner):
    before, rows = snapshot(place), write("rows.csv", "1,2\n" * 20_000)
    limit = resource.RLIMIT_FSIZE, (100_000, 100_000)  # above the input's size, and below that of its lines
    status, said = ending(start(rows, "-r", runner, preexec_fn=lambda: resource.setrlimit(*limit)))
    assert (status, said.count("\n")) == (3, 1)
    assert "File too large" in said
    assert snapshot(place) == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
def test_a_full_standard_output_is_no_success(start, good):
    with open("/dev/full", "w") as full:
        status, said = ending(start(good, replace=False, stdout=full))
    assert (status, said) == (3, "error: [Errno 28] No space left on device\n")


def test_a_closed_pipe_ends_the_run_in_silence(start, write, place):
    process = start(write("rows.csv", "1,2\n" * 100_000), replace=False, stdout=subprocess.PIPE)
    assert process.stdout.readline() == "1,2\tc1\n"
    process.stdout.close()
    assert ending(process) == (141, "")
    assert not os.listdir(place / "temporary")
