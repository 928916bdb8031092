"""The settings of a one-node cluster on loopback, tuned to start jobs quickly.

Hadoop has no setting for the address of the shuffle port or of a MapReduce application master's
ports, so those listen on every interface.
"""

import socket
from contextlib import ExitStack
from pathlib import Path

LOOPBACK = "127.0.0.1"
ANY_PORT = f"{LOOPBACK}:0"
NODE_MEMORY_MB = 6144  # An application master and three tasks, at 1.5 GB each.
POLL_MS = 100
# These JVMs are short-lived and share a few cores, so the optimising compiler never pays its way.
JAVA_OPTIONS = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Djava.net.preferIPv4Stack=true "
    "--add-opens=java.base/java.lang=ALL-UNNAMED"
)


def free_addresses(count: int) -> list[str]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [f"{LOOPBACK}:{server.getsockname()[1]}" for server in servers]


def node_path(home: Path) -> str:
    return f"{home}/python/bin:/usr/bin:/bin:/usr/sbin:/sbin"


def site_files(home: Path, classpath: list[str]) -> dict[str, dict[str, object]]:
    """Return the properties of each *-site.xml file."""
    name_node, manager, scheduler, tracker, manager_web, history, history_web = free_addresses(7)
    return {
        "core-site.xml": {
            "fs.defaultFS": f"hdfs://{name_node}",
            "hadoop.tmp.dir": home / "data",
            "ipc.client.connect.retry.interval": POLL_MS,
        },
        "hdfs-site.xml": {
            "dfs.replication": 1,
            "dfs.namenode.http-address": ANY_PORT,
            "dfs.datanode.hostname": LOOPBACK,
            "dfs.datanode.address": ANY_PORT,
            "dfs.datanode.ipc.address": ANY_PORT,
            "dfs.datanode.http.address": ANY_PORT,
        },
        "yarn-site.xml": {
            "yarn.application.classpath": ",".join(classpath),
            "yarn.resourcemanager.hostname": LOOPBACK,
            "yarn.resourcemanager.address": manager,
            "yarn.resourcemanager.scheduler.address": scheduler,
            "yarn.resourcemanager.resource-tracker.address": tracker,
            "yarn.resourcemanager.webapp.address": manager_web,
            "yarn.resourcemanager.admin.address": ANY_PORT,
            "yarn.resourcemanager.connect.retry-interval.ms": 5 * POLL_MS,
            "yarn.resourcemanager.connect.max-wait.ms": 60_000,
            "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": POLL_MS,
            # This scheduler needs no file of queues.
            "yarn.resourcemanager.scheduler.class": (
                "org.apache.hadoop.yarn.server.resourcemanager.scheduler.fifo.FifoScheduler"
            ),
            "yarn.scheduler.minimum-allocation-mb": 256,
            "yarn.scheduler.maximum-allocation-mb": NODE_MEMORY_MB,
            "yarn.nodemanager.hostname": LOOPBACK,
            "yarn.nodemanager.bind-host": LOOPBACK,
            "yarn.nodemanager.address": ANY_PORT,
            "yarn.nodemanager.localizer.address": ANY_PORT,
            "yarn.nodemanager.webapp.address": ANY_PORT,
            "yarn.nodemanager.aux-services": "mapreduce_shuffle",
            "yarn.nodemanager.local-dirs": home / "data/node",
            "yarn.nodemanager.log-dirs": home / "logs/userlogs",
            "yarn.nodemanager.env-whitelist": "JAVA_HOME,HADOOP_HOME,HADOOP_CONF_DIR,LANG,SPARK_LOCAL_IP",
            # Whitelisting PATH is not enough: the default of the shell that starts a container wins.
            "yarn.nodemanager.admin-env": f"PATH={node_path(home)},MALLOC_ARENA_MAX=4",
            "yarn.nodemanager.resource.memory-mb": NODE_MEMORY_MB,
            "yarn.nodemanager.resource.cpu-vcores": 8,
            # "Enforced" means by cgroups. Without them, only the polling check kills a greedy container.
            "yarn.nodemanager.resource.memory.enforced": "false",
            "yarn.nodemanager.pmem-check-enabled": "true",
            "yarn.nodemanager.container-monitor.interval-ms": 1000,
            # A JVM reserves far more than it uses, and a laptop's disk may be nearly full.
            "yarn.nodemanager.vmem-check-enabled": "false",
            "yarn.nodemanager.disk-health-checker.enable": "false",
        },
        "mapred-site.xml": {
            "mapreduce.framework.name": "yarn",
            "mapreduce.application.classpath": ",".join(classpath),
            "mapreduce.shuffle.port": 0,
            "mapreduce.jobhistory.address": history,
            "mapreduce.jobhistory.webapp.address": history_web,
            "mapreduce.jobhistory.admin.address": ANY_PORT,
            "mapreduce.admin.map.child.java.opts": JAVA_OPTIONS,
            "mapreduce.admin.reduce.child.java.opts": JAVA_OPTIONS,
            "mapreduce.client.completion.pollinterval": POLL_MS,
            "mapreduce.client.progressmonitor.pollinterval": POLL_MS,
            "yarn.app.mapreduce.am.admin-command-opts": JAVA_OPTIONS,
            "yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms": POLL_MS,
        },
    }
