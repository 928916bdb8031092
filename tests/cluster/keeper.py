"""Keep a cluster running until standard input closes: keeper.py JAVA_HOME JARS.

Once the cluster is up, this prints the variables that its clients need as one line of JSON.
Being a process of its own, it cleans up even when with-hadoop is killed outright.
"""

import getpass
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from installation import ClusterError, install
from settings import LOOPBACK, node_path

NAME_NODE = "org.apache.hadoop.hdfs.server.namenode.NameNode"
DATA_NODE = "org.apache.hadoop.hdfs.server.datanode.DataNode"
RESOURCE_MANAGER = "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager"
NODE_MANAGER = "org.apache.hadoop.yarn.server.nodemanager.NodeManager"
HISTORY_SERVER = "org.apache.hadoop.mapreduce.v2.hs.JobHistoryServer"
START_SECONDS = 180
STOP_SECONDS = 10


class Cluster:
    """The daemons of one installation, each in a process group of its own."""

    def __init__(self, home: Path, java: Path) -> None:
        self.home = home
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.variables = {
            "JAVA_HOME": str(java),
            "HADOOP_HOME": str(home),
            "HADOOP_CONF_DIR": str(home / "etc/hadoop"),
            "YARN_CONF_DIR": str(home / "etc/hadoop"),
            "HADOOP_LOG_DIR": str(home / "logs"),
            "SPARK_LOCAL_IP": LOOPBACK,
        }

    def start(self) -> None:
        self.launch("resourcemanager", RESOURCE_MANAGER)
        self.launch("nodemanager", NODE_MANAGER)
        self.complete("format", NAME_NODE, "-format", "-nonInteractive")
        self.launch("namenode", NAME_NODE)
        self.launch("datanode", DATA_NODE)
        self.await_message("datanode", "Successfully sent block report")
        self.launch("historyserver", HISTORY_SERVER)
        self.complete("mkdir", "fs", "-mkdir", "-p", "/tmp", f"/user/{getpass.getuser()}")
        self.await_message("nodemanager", "Registered with ResourceManager")
        self.await_message("historyserver", "Instantiated HistoryClientService")

    def stop(self) -> None:
        """Kill the daemons, then the containers; no data here is worth a graceful stop."""
        for process in self.processes.values():
            if process.returncode is None:
                kill_group(process.pid)
                process.wait()
        # A container leaves the node manager's process group only after writing this file.
        groups = [int(file.read_text()) for file in self.home.glob("data/node/nmPrivate/*/*/*.pid")]
        deadline = time.monotonic() + STOP_SECONDS
        while (groups := list(filter(kill_group, groups))) and time.monotonic() < deadline:
            time.sleep(0.05)

    def launch(self, name: str, *arguments: str) -> None:
        # Tasks inherit this environment, so it holds nothing of the caller's.
        path = node_path(self.home)
        with self.log(name).open("wb") as log:
            self.processes[name] = subprocess.Popen(
                [self.home / "bin/hadoop", *arguments],
                env=self.variables | {"PATH": path, "LANG": "C.UTF-8", "HADOOP_OPTS": "-Xms32m -Xmx512m"},
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def complete(self, name: str, *arguments: str) -> None:
        self.launch(name, *arguments)
        self.wait(name, lambda: self.processes[name].poll() == 0)

    def await_message(self, name: str, message: str) -> None:
        self.wait(name, lambda: message.encode() in self.log(name).read_bytes())

    def wait(self, name: str, ready: Callable[[], bool]) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            for other, process in self.processes.items():
                if process.poll():
                    raise self.failure(other, f"stopped with status {process.returncode}")
            if time.monotonic() > deadline:
                raise self.failure(name, f"was not ready after {START_SECONDS} s")
            if select.select([sys.stdin], [], [], 0.05)[0]:
                raise ClusterError("interrupted while the cluster was starting")

    def failure(self, name: str, problem: str) -> ClusterError:
        ending = self.log(name).read_text(errors="replace").splitlines()[-40:]
        return ClusterError("\n".join([f"{name} {problem}. Its log ends:", *ending]))

    def log(self, name: str) -> Path:
        return self.home / "logs" / f"{name}.log"


def kill_group(leader: int) -> bool:
    """Kill a process group, and say whether it was still there."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
        return True
    return False


def main(java: Path, jars: Path) -> None:
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="with-hadoop-") as folder:
        home = Path(folder).resolve()
        install(home, java, jars)
        cluster = Cluster(home, java)
        try:
            cluster.start()
            path = f"{home}/bin:{os.environ.get('PATH', os.defpath)}"
            print(json.dumps(cluster.variables | {"PATH": path}), flush=True)
            sys.stdin.read()
        finally:
            cluster.stop()


if __name__ == "__main__":
    try:
        main(*map(Path, sys.argv[1:]))
    except ClusterError as error:
        sys.exit(f"with-hadoop: {error}")
