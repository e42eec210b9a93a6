"""Gives the planner a stand-in for each of the user's functions: the same types, and no code.

The user's class is read for its signature, but never initialised or called: it could reach production from here.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError

from objectives.workloads.sql.planning.script import Statement

_KINDS = ("Scalar", "Table", "Aggregate")
_RESULTS = ("STRING", "BIGINT", "INT", "DOUBLE", "BOOLEAN", "TIMESTAMP(3)", "ARRAY<STRING>", "MAP<STRING, STRING>")
_BRACKETS = r"\((?:[^()']|'[^']*'|\((?:[^()']|'[^']*'|\([^()]*\))*\))*\)"


@dataclass
class Function:
    statement: Statement
    class_name: str
    found: Any  # the Java class, if it is in the user's jars or in Flink's
    # Where the class does not tell its types: the kinds and results to try. The first is in use.
    guesses: list[tuple[str, str]]

    @property
    def name(self) -> str:
        return self.statement.name[-1]

    def is_called_in(self, text: str) -> bool:
        return bool(re.search(rf"(?i)(?<!\w){re.escape(self.name)}`?\s*\(", text))


def declared_functions(gateway: Any, script: Sequence[Statement], jars: Sequence[Path]) -> dict[int, Function]:
    """Those that the script calls, by the index of their declaration."""
    java, functions = gateway.jvm.java, {}
    addresses = gateway.new_array(java.net.URL, len(jars))
    for index, jar in enumerate(jars):
        addresses[index] = java.net.URL(jar.resolve().as_uri())
    loader, queries = java.net.URLClassLoader(addresses), "\n".join(each.text for each in script)
    for index, statement in enumerate(script):
        if statement.kind == "function":
            function = Function(statement, statement.text.split("'")[1], None, [])
            if function.is_called_in(queries):
                with suppress(Py4JJavaError):
                    function.found = loader.loadClass(function.class_name)
                functions[index] = function
                function.guesses = _guesses(function.name, queries)
    return functions


def _guesses(name: str, queries: str) -> list[tuple[str, str]]:
    call = rf"(?i)\b(?:TABLE\s*\(|LATERAL)\s*`?{re.escape(name)}`?\s*{_BRACKETS}\s*\)?"
    if found := re.search(rf"{call}(?:\s*(?:AS\s+)?\w+\s*\(([^()]*)\))?", queries):
        fields = range((found[1] or "").count(",") + 1)
        return [("Table", f"ROW<{', '.join(f'f{n} {result}' for n in fields)}>") for result in _RESULTS[:4]]
    return [*(("Scalar", each) for each in _RESULTS), *(("Aggregate", each) for each in _RESULTS[:4])]


def stand_in_function(gateway: Any, tables: Any, function: Function) -> Any:
    flink, factory = gateway.jvm.org.apache.flink.table, tables.getCatalogManager().getDataTypeFactory()
    inference = flink.types.inference
    for kind in _KINDS if function.found else ():
        base = gateway.jvm.java.lang.Class.forName(f"org.apache.flink.table.functions.{kind}Function")
        with suppress(Py4JJavaError):
            if function.found.getMethod("getTypeInference", _classes(gateway)).getDeclaringClass().equals(base):
                types = getattr(flink.types.extraction.TypeInferenceExtractor, f"for{kind}Function")(
                    factory, function.found
                )
                function.guesses = []
                return getattr(gateway.jvm.flinktuner.StandInFunctions, kind)(types)
    kind, result = function.guesses[0]
    builder = inference.TypeInference.newBuilder()
    builder.outputTypeStrategy(inference.TypeStrategies.explicit(factory.createDataType(result)))
    if kind == "Aggregate":
        builder.accumulatorTypeStrategy(inference.TypeStrategies.explicit(factory.createDataType("BYTES")))
    return getattr(gateway.jvm.flinktuner.StandInFunctions, kind)(builder.build())


def _classes(gateway: Any) -> Any:
    """The parameters of getTypeInference."""
    classes = gateway.new_array(gateway.jvm.java.lang.Class, 1)
    classes[0] = gateway.jvm.java.lang.Class.forName("org.apache.flink.table.catalog.DataTypeFactory")
    return classes
