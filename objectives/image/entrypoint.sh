#!/usr/bin/env bash
# Takes the commands of the official image that trials use, and preloads jemalloc as it does.
if [ "${DISABLE_JEMALLOC:-false}" = false ]; then
    export LD_PRELOAD="/usr/lib/$(uname -m)-linux-gnu/libjemalloc.so.2"
fi
case "$1" in
    jobmanager | taskmanager | standalone-job) exec "$FLINK_HOME/bin/$1.sh" start-foreground "${@:2}" ;;
    *) exec "$@" ;;
esac
