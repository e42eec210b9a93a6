"""Has Flink's planner resolve a script's tables and check its queries. It runs as a process of its own.

No connector of the user's is ever made, and no function of theirs is loaded: either could reach production
from this machine. A script with functions therefore has its queries checked only when a trial starts them.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JJavaError
from pyflink.table import EnvironmentSettings, TableEnvironment
from pyflink.util.exceptions import JavaException

from objectives.distribution import helper_jar
from objectives.workloads.sql.script import Statement, as_one_job
from objectives.workloads.sql.tables import DataType, Plan, Table

_CHANGE_FORMATS = ("debezium", "canal", "maxwell", "ogg")


class UnreplaceableError(Exception):
    pass


def _name(text: str) -> str:
    return "`" + text.replace("`", "``") + "`"


def _data_type(java: Any) -> DataType:
    root = java.getTypeRoot().name()
    children = [_data_type(child) for child in java.getChildren()]
    names = java.getFieldNames() if root == "ROW" else map(str, range(len(children)))
    size = 0
    if root in ("CHAR", "VARCHAR"):
        size = java.getLength()
    elif root == "DECIMAL":
        size = java.getPrecision() - java.getScale()
    return DataType(root=root, size=size, children=dict(zip(names, children, strict=True)))


def _changelog(options: dict[str, str]) -> str:
    connector, value_format = (options.get("connector", ""), options.get("value.format", options.get("format", "")))
    if connector.endswith("-cdc") or value_format.startswith(_CHANGE_FORMATS):
        return "all"
    # A table made with LIKE inherits the option from the one that was already replaced.
    return (
        "upsert" if connector == "upsert-kafka" else options.get("changelog", "") if connector == "flink-tuner" else ""
    )


def _table(operation: Any, line: int, feed: str) -> Table:
    if operation.getClass().getSimpleName() != "CreateTableOperation":
        raise UnreplaceableError("a trial cannot replace CREATE TABLE AS; write a CREATE TABLE and an INSERT INTO")
    schema = operation.getCatalogTable().getResolvedSchema()
    parts, columns, computed = [], {}, {}
    for column in schema.getColumns():
        name, kind, logical = (
            column.getName(),
            column.getClass().getSimpleName(),
            column.getDataType().getLogicalType(),
        )
        if kind == "ComputedColumn":
            computed[name] = column.getExpression().asSerializableString()
            parts.append(f"{_name(name)} AS {computed[name]}")
            continue
        columns[name] = _data_type(logical)
        parts.append(f"{_name(name)} {logical.asSerializableString()}")
        if kind == "MetadataColumn":
            parts[-1] += " METADATA" + " VIRTUAL" * column.isVirtual()
    event_time = None
    for watermark in schema.getWatermarkSpecs():
        rowtime = watermark.getRowtimeAttribute()
        parts.append(f"WATERMARK FOR {_name(rowtime)} AS {watermark.getWatermarkExpression().asSerializableString()}")
        event_time = computed.get(rowtime)
    key = list(schema.getPrimaryKey().get().getColumns()) if schema.getPrimaryKey().isPresent() else []
    if key:
        parts.append(f"PRIMARY KEY ({', '.join(map(_name, key))}) NOT ENFORCED")
    identifier, changelog = (operation.getTableIdentifier(), _changelog(dict(operation.getCatalogTable().getOptions())))
    ddl = (
        f"CREATE {'TEMPORARY ' * operation.isTemporary()}TABLE {'IF NOT EXISTS ' * operation.isIgnoreIfExists()}"
        f"{identifier.asSerializableString()} ({', '.join(parts)})"
        f" WITH ('connector' = 'flink-tuner', 'feed' = '{feed}', 'changelog' = '{changelog}')"
    )
    return Table(
        name=identifier.getObjectName(),
        line=line,
        feed=feed,
        ddl=ddl,
        columns=columns,
        primary_key=key,
        change_log=changelog == "all",
        event_time=event_time,
    )


def _cause(error: Exception, statement: Statement) -> tuple[str, int]:
    """Flink's innermost message, and the line of the script that it points to."""
    text = str(error)
    causes = re.findall(r"(?m)^(?:Caused by: |: )?(?:\w+\.)+(\w*(?:Exception|Error): .+)$", text) or [text]
    line = re.search(r"(?:at|From) line (\d+), column", text)
    message = re.sub(r"(?: at|From) line \d+, column \d+(?: to line \d+, column \d+: )?", "", causes[-1])
    # A parser error quotes the token that it met, and a literal may be a secret.
    message = re.sub(r'"[^"]*\\\'.*"', "a quoted value", message)
    if "temporal" in message.lower() and (joined := re.search(r"(?i)(\S+)\s+FOR\s+SYSTEM_TIME", statement.text)):
        message = f"a trial cannot replace the lookup join with {joined[1]}; run the job as a jar on a test network"
    return message[:400], statement.line + (int(line[1]) - 1 if line else 0)


def plan(script: list[Statement], options: dict[str, str]) -> Plan:
    tables = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
    # Flink before 2.3 has no ON CONFLICT, and the trial's Flink may be one of those.
    settings = {"table.exec.sink.require-on-conflict": "false", **options, "pipeline.jars": helper_jar().as_uri()}
    for key, value in settings.items():
        tables.get_config().set(key, value)
    checked = not any(statement.kind == "function" for statement in script)
    result, plans = Plan(), ""
    inserts: list[str] = []
    for statement in script:
        text = statement.text
        try:
            if statement.kind == "table":
                operation = tables._j_tenv.getParser().parse(text).get(0)
                result.tables.append(_table(operation, statement.line, f"feed-{len(result.tables)}"))
                text = result.tables[-1].ddl
            if statement.kind == "insert":
                plans += tables.explain_sql(text) if checked else ""
            elif checked or not (statement.kind == "function" or re.match(r"(?i)\w+\s+(TEMPORARY\s+)?VIEW", text)):
                tables.execute_sql(text)
        except (Py4JJavaError, JavaException, UnreplaceableError) as error:
            message, line = _cause(error, statement)
            return Plan(error=message, error_line=line)
        (inserts if statement.kind == "insert" else result.statements).append(text)
    queries = " ".join(statement.text for statement in script if statement.kind in ("insert", "definition"))
    for table in result.tables:
        name = re.escape(table.name)
        scan = rf"TableSourceScan\(table=\[\[[^,]+, [^,]+, {name}[,\]]"
        # A guess, which the first run checks against the sources that really start.
        is_sink = re.search(rf"(?i)\bINTO\s+(?:\S+\.)?`?{name}\b", queries)
        mention = rf"(?i)(?:\b(?:FROM|JOIN|TABLE)\s{'' if is_sink else '|,'})\s*(?:\S+\.)?`?{name}\b"
        table.is_read = bool(re.search(scan, plans) if checked else re.search(mention, queries))
    result.statements.append(as_one_job(inserts))
    return result


if __name__ == "__main__":
    request = json.load(sys.stdin)
    answer = plan([Statement(**statement) for statement in request["script"]], request["options"])
    Path(sys.argv[1]).write_text(answer.model_dump_json(), encoding="utf-8")
