#!/bin/sh
# Installed as bin/hadoop, bin/hdfs, bin/mapred and bin/yarn: Maven has Hadoop's classes but not its scripts.
set -eu

program=${0##*/}
home=$(cd "${0%/*}/.." && pwd)
. "$home/etc/hadoop/hadoop-env.sh"
classpath=${HADOOP_CONF_DIR:-$home/etc/hadoop}:$libraries${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}

case "$program ${1-}" in
    *" classpath") echo "$classpath"; exit ;;
    *" version") class=org.apache.hadoop.util.VersionInfo ;;
    "hadoop fs" | "hdfs dfs") class=org.apache.hadoop.fs.FsShell ;;
    "hadoop jar" | "yarn jar") class=org.apache.hadoop.util.RunJar ;;
    "hadoop job" | "mapred job") class=org.apache.hadoop.mapred.JobClient ;;
    "yarn application" | "yarn applicationattempt" | "yarn container")
        class=org.apache.hadoop.yarn.client.cli.ApplicationCLI ;;
    "yarn node") class=org.apache.hadoop.yarn.client.cli.NodeCLI ;;
    "$program " | "$program -"*)
        echo "usage: hadoop fs|jar|version|classpath|CLASS, hdfs dfs, mapred job, yarn application|node" >&2
        exit 2 ;;
    *) class=$1 ;;
esac

if [ -n "${HADOOP_CALL_LOG-}" ]; then
    printf '%s\n' "$(printf '%s' "$program $*" | tr '\n' ' ')" >>"$HADOOP_CALL_LOG"
fi

# ApplicationCLI serves several subcommands, so it is told which.
[ "${class##*.}" = ApplicationCLI ] || shift
exec "$JAVA_HOME/bin/java" $java_options "-Djava.io.tmpdir=$home/tmp" ${HADOOP_OPTS-} \
    -cp "$classpath" "$class" "$@"
