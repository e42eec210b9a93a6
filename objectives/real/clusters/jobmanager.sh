#!/usr/bin/env bash
# Starts the JobManager of a trial. It is not under test, so it skips Flink's scripts, which start four JVMs
# first, and it runs with a light compiler, which keeps it off the TaskManager's cores.
export FLINK_LIB_DIR="${FLINK_LIB_DIR:-$FLINK_HOME/lib}" FLINK_BIN_DIR="$FLINK_HOME/bin"
export FLINK_OPT_DIR="$FLINK_HOME/opt" FLINK_PLUGINS_DIR="$FLINK_HOME/plugins"
# A tuner that is killed frees this lock. Without its JobManager, the job stops and the TaskManager ends too.
owner="$FLINK_CONF_DIR/owner.lock"
{ flock -ns "$owner" true || { flock -s "$owner" true && kill $$; }; } >/dev/null 2>&1 &
jars=$(find "$FLINK_LIB_DIR/" -name '*.jar' ! -name 'flink-dist*' | sort | tr '\n' :)
exec "${JAVA_HOME:+$JAVA_HOME/bin/}java" -XX:+IgnoreUnrecognizedVMOptions $(<"$FLINK_CONF_DIR/module-flags") \
    -Xmx1g -Xmn128m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
    -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote \
    "-Dlog4j.configurationFile=$FLINK_CONF_DIR/log4j-console.properties" \
    -classpath "$jars$(echo "$FLINK_LIB_DIR"/flink-dist*.jar)${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}" \
    org.apache.flink.container.entrypoint.StandaloneApplicationClusterEntryPoint --configDir "$FLINK_CONF_DIR" "$@"
