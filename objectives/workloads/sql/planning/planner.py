"""Takes a script through Flink's planner once, with stand-ins for all that could reach the user's systems."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from py4j.protocol import Py4JJavaError

from flink_config.errors import InputError
from objectives.workloads.sql.planning.functions import Function, stand_in_function
from objectives.workloads.sql.planning.refusals import refusal
from objectives.workloads.sql.planning.script import Script, Statement, quoted
from objectives.workloads.sql.planning.stand_ins import stand_in
from objectives.workloads.sql.tables import Table

# Flink 1.20 takes these as names, and the planner's Flink does not.
_NEWLY_RESERVED = re.compile(
    r"(?i)'[^']*'|`[^`]*`|\b(BITMAP|CONNECTIONS|DATETIME|ORDINAL|QUALIFY|QUARTERS|STRUCTURED|VARIANT|WEEKS"
    r"|(?:MON|TUES|WEDNES|THURS|FRI|SATUR|SUN)DAY|(?:DATE|TIME|TIMESTAMP|DATETIME)_(?:DIFF|TRUNC))\b(?!\s*\()"
)


@dataclass
class Plan:
    statements: list[str] = field(default_factory=list)  # as a trial runs them
    tables: list[Table] = field(default_factory=list)
    catalogs: list[str] = field(default_factory=list)  # those that were made in memory
    compiled: Mapping[str, Any] = field(default_factory=dict)
    blockers: list[InputError] = field(default_factory=list)


class Planner:
    def __init__(self, gateway: Any, options: Mapping[str, str], functions: Mapping[int, Function]) -> None:
        api = gateway.jvm.org.apache.flink.table.api
        settings = gateway.jvm.org.apache.flink.configuration.Configuration.fromMap(dict(options))
        builder = api.EnvironmentSettings.newInstance().inStreamingMode().withConfiguration(settings)
        self._gateway, self._functions, self._tables = gateway, functions, api.TableEnvironment.create(builder.build())
        self._plan = Plan()
        self._catalog_types: dict[str, str] = {}
        self._inserts: list[tuple[Statement, Any]] = []

    def plan(self, script: Script) -> Plan:
        unmade = set(script.unmade)
        for index, statement in enumerate(script.statements):
            try:
                self._take(index, self._with_old_names_quoted(statement))
            except (Py4JJavaError, InputError) as error:
                # A statement that only lacks what an earlier blocker would have made is no further blocker.
                blocker = refusal(error, statement)
                if not any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", blocker.message) for name in unmade):
                    self._plan.blockers.append(blocker)
                unmade.update(statement.name[-1:] if statement.kind != "insert" else ())
        if self._inserts:
            self._compile()
        return self._plan

    def _compile(self) -> None:
        try:
            self._plan.compiled = self._compiled([operation for _, operation in self._inserts])
        except Py4JJavaError as error:
            blockers = []
            for statement, operation in self._inserts:
                try:
                    self._compiled([operation])
                except Py4JJavaError as own:
                    blockers.append(refusal(own, statement))
            self._plan.blockers += blockers or [refusal(error, self._inserts[0][0])]

    def _compiled(self, operations: list[Any]) -> Any:
        planner = self._tables.getPlanner()
        compiled = planner.compilePlan(operations)
        try:
            planner.translatePlan(compiled)  # Flink refuses some queries only here
        except Py4JJavaError as error:
            if "StandInFunctions" not in str(error):  # a stand-in lacks methods that the user's function may have
                raise
        return json.loads(compiled.asJsonString())

    def _with_old_names_quoted(self, statement: Statement) -> Statement:
        def requoted(text: str) -> str:
            return _NEWLY_RESERVED.sub(lambda found: quoted(found[1]) if found[1] else found[0], text)

        if (text := requoted(statement.text)) != statement.text:
            try:
                self._parse(statement.text)
            except Py4JJavaError as error:
                if "SqlParserException" in error.java_exception.toString():
                    return replace(statement, text=text, query=requoted(statement.query))
        return statement

    def _take(self, index: int, statement: Statement) -> None:
        name = statement.name
        match statement.kind:
            case "catalog":
                self._catalog_types[name[0]] = statement.options.get("type", "")
                self._require_catalog(name[0], statement.options.get("default-database", "default"))
            case "use catalog":
                self._require_catalog(name[0])
                self._run(f"USE CATALOG {quoted(*name)}")
            case "database" | "use":
                self._require_database(name)
                if statement.kind == "use":
                    self._run(f"USE {quoted(*name)}")
            case "drop":
                with suppress(Py4JJavaError):  # the user's catalog may have had it
                    self._run(statement.text)
            case "view":
                self._require_database(name[:-1])
                self._run(statement.text)
            case "table":
                self._require_database(name[:-1])
                self._create_table(statement)
            case "function" if index in self._functions:
                self._require_database(name[:-1])
                self._create_function(self._functions[index])
            case "query":
                name = (f"result_at_line_{statement.line}_{index}",)
                columns = self._tables.sqlQuery(statement.text).getResolvedSchema().getColumnDataTypes()
                types = (each.getLogicalType().asSerializableString() for each in columns)
                ddl = f"CREATE TEMPORARY TABLE {name[0]} ({', '.join(f'c{n} {kind}' for n, kind in enumerate(types))})"
                self._create_table(Statement("table", ddl, statement.line, name))
                self._insert(statement, f"INSERT INTO {name[0]} {statement.text}")
            case "insert":
                self._insert(statement, statement.text)

    def _create_table(self, statement: Statement) -> None:
        operation = self._parse(statement.text)
        operation = operation.getCreateTableOperation() if statement.query else operation
        kind = self._catalog_types.get(operation.getTableIdentifier().getCatalogName(), "")
        known = {table.feed: table for table in self._plan.tables}
        table = stand_in(operation, statement, f"feed-{len(known)}", kind, known)
        there = self._tables.getCatalogManager().getTable(operation.getTableIdentifier()).isPresent()
        if not (there and operation.isIgnoreIfExists()):
            self._run(table.ddl)
            self._plan.tables.append(table)
        if statement.query:
            # The statement may add columns of its own.
            selected = list(self._tables.sqlQuery(statement.query).getResolvedSchema().getColumnNames())
            listed = "" if selected == list(table.columns) else f"({', '.join(map(quoted, selected))})"
            self._insert(statement, f"INSERT INTO {table.identifier} {listed} {statement.query}")

    def _create_function(self, function: Function) -> None:
        statement, stand_in = function.statement, stand_in_function(self._gateway, self._tables, function)
        system = bool(re.match(r"(?i)CREATE\s+TEMPORARY\s+SYSTEM", statement.text))
        if system:
            self._tables.createTemporarySystemFunction(function.name, stand_in)
        else:
            self._tables.dropTemporaryFunction(quoted(*statement.name))
            self._tables.createTemporaryFunction(quoted(*statement.name), stand_in)
        self._plan.statements.append(
            f"CREATE TEMPORARY {'SYSTEM ' * system}FUNCTION IF NOT EXISTS {quoted(*statement.name)}"
            f" AS '{function.class_name}'"
        )

    def _insert(self, statement: Statement, text: str) -> None:
        operation = self._parse(text)
        self._inserts.append((statement, operation))
        self._plan.statements.append(text)

    def _require_catalog(self, name: str, database: str = "default") -> None:
        if not self._tables.getCatalog(name).isPresent():
            self._run(
                f"CREATE CATALOG {quoted(name)} WITH ('type' = 'generic_in_memory', 'default-database' = '{database}')"
            )
            self._plan.catalogs.append(name)

    def _require_database(self, name: tuple[str, ...]) -> None:
        if len(name) > 1:
            self._require_catalog(name[0])
        if name:
            self._run(f"CREATE DATABASE IF NOT EXISTS {quoted(*name)}")

    def _parse(self, text: str) -> Any:
        return self._tables.getParser().parse(text).get(0)

    def _run(self, text: str) -> None:
        self._tables.executeSql(text)
        self._plan.statements.append(text)
