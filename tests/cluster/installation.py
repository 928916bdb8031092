"""Fetch Hadoop's jars, and lay them out as an ordinary HADOOP_HOME."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from xml.etree import ElementTree

from settings import JAVA_OPTIONS, site_files

HERE = Path(__file__).resolve().parent
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


class ClusterError(Exception):
    """The cluster could not be started."""


def find_java() -> Path:
    """Return the home folder of the Java in JAVA_HOME, or else of that on the PATH."""
    home = os.environ.get("JAVA_HOME")
    java = shutil.which(f"{home}/bin/java" if home else "java")
    if java:
        report = subprocess.run([java, "-XshowSettings:properties", "-version"], capture_output=True)
        if found := re.search(rb"java\.home = (.+)", report.stderr):
            return Path(os.fsdecode(found[1]))
    raise ClusterError(
        f"no working java {f'in JAVA_HOME ({home})' if home else 'on the PATH'}. Install Java 17 "
        "(`apt install openjdk-17-jre-headless` or `brew install openjdk@17`), or point JAVA_HOME at it."
    )


def fetch_jars() -> Path:
    """Return the cached folder of the jars that pom.xml names, filling it first if need be."""
    pom = HERE / "pom.xml"
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "mr_algos"
    jars = cache / f"hadoop-{hashlib.sha256(pom.read_bytes()).hexdigest()[:12]}"
    if jars.is_dir():
        return jars
    if not shutil.which("mvn"):
        raise ClusterError(
            "no mvn on the PATH to fetch Hadoop with. Install Maven (`apt install maven` or `brew install maven`)."
        )
    print(f"with-hadoop: fetching Hadoop into {jars} (once, about 100 MB)", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        shutil.copy(pom, scratch)
        fetched = Path(scratch, "jars")
        maven = ["mvn", "-B", "-q", COPY_JARS, "-DincludeScope=runtime", f"-DoutputDirectory={fetched}"]
        if subprocess.run(maven, cwd=scratch, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
            raise ClusterError("Maven could not fetch Hadoop. Check the network and ~/.m2/settings.xml.")
        try:
            fetched.rename(jars)
        except OSError:
            if not jars.is_dir():  # Otherwise another run got there first.
                raise
    return jars


def install(home: Path, java: Path, jars: Path) -> None:
    """Fill an empty folder with launchers, settings, links to the jars and the tasks' Python."""
    conf, share = home / "etc/hadoop", home / "share/hadoop"
    common, tools = share / "common/lib", share / "tools/lib"
    # HDFS does not start without its web folders, though they may be empty.
    pages = [share / "hdfs/webapps" / name for name in ("hdfs", "datanode", "static")]
    for folder in (home / "bin", home / "logs", home / "tmp", conf, common, tools, *pages):
        folder.mkdir(parents=True)

    for jar in jars.iterdir():
        ((tools if jar.name.startswith("hadoop-streaming") else common) / jar.name).symlink_to(jar)
    for program in ("hadoop", "hdfs", "mapred", "yarn"):
        shutil.copyfile(HERE / "launcher.sh", home / "bin" / program).chmod(0o755)

    libraries = [f"{common}/*", f"{share}/hdfs"]
    variables = {"JAVA_HOME": str(java), "java_options": JAVA_OPTIONS, "libraries": ":".join(libraries)}
    (conf / "hadoop-env.sh").write_text("".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items()))
    shutil.copy(HERE / "log4j.properties", conf)
    for name, properties in site_files(home, [str(conf), *libraries]).items():
        write_site_file(conf / name, properties)

    venv.create(home / "python", symlinks=True)


def write_site_file(path: Path, properties: dict[str, object]) -> None:
    root = ElementTree.Element("configuration")
    for name, value in properties.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8")
