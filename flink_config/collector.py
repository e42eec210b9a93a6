"""Which garbage collector a TaskManager runs."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping

from flink_config.environment import JVM_VARIABLE_AFTER, JVM_VARIABLES_BEFORE
from flink_config.lookup import canonical
from flink_config.sizes import MIB

# HotSpot takes G1 only on what it calls a server-class machine.
SERVER_CLASS_BYTES = 1792 * MIB
SERVER_CLASS_CPUS = 2

JVM_OPTION_KEYS = (
    "env.java.default-opts.all",
    "env.java.opts.all",
    "env.java.default-opts.taskmanager",
    "env.java.opts.taskmanager",
)
JVM_OPTION_SOURCES = (*JVM_VARIABLES_BEFORE, *JVM_OPTION_KEYS, JVM_VARIABLE_AFTER)
_NAMES = {"ConcMarkSweep": "CMS", "ParallelOld": "Parallel"}
_FLAG = re.compile(r"-XX:([+-])Use(G1|Serial|Parallel|ParallelOld|Z|Shenandoah|ConcMarkSweep)GC\b")


def jvm_options(options: Mapping[str, str], environment: Mapping[str, str]) -> str:
    """The JVM options that reach the TaskManager, in the order in which the JVM reads them."""
    given = {**canonical(options), **environment}
    return " ".join(given[key] for key in JVM_OPTION_SOURCES if key in given)


def named_collectors(options: Mapping[str, str], environment: Mapping[str, str]) -> list[str]:
    """The collectors that the JVM options turn on. The JVM refuses more than one."""
    last_sign = {_NAMES.get(name, name): sign for sign, name in _FLAG.findall(jvm_options(options, environment))}
    return [name for name, sign in last_sign.items() if sign == "+"]


def collector(options: Mapping[str, str], environment: Mapping[str, str], limit_bytes: int, cpus: float | None) -> str:
    """The collector named in the JVM options, else the one that Java 11 or later picks in that container."""
    if named := named_collectors(options, environment):
        return named[-1]
    flags = jvm_options(options, environment)
    if "-XX:+NeverActAsServerClassMachine" in flags:
        return "Serial"
    if "-XX:+AlwaysActAsServerClassMachine" in flags:
        return "G1"
    if counts := re.findall(r"-XX:ActiveProcessorCount=([1-9][0-9]{0,5})", flags):
        cpus = int(counts[-1])
    enough_cpus = cpus is None or math.ceil(cpus) >= SERVER_CLASS_CPUS
    return "G1" if enough_cpus and limit_bytes >= SERVER_CLASS_BYTES else "Serial"
