"""Writes a table's DDL anew, with the trial's connector in place of the user's."""

from collections.abc import Mapping
from typing import Any

from flink_config.errors import InputError
from objectives.workloads.sql.planning.script import Statement, quoted
from objectives.workloads.sql.planning.variables import PLACEHOLDER, unfilled_message
from objectives.workloads.sql.tables import TEXT, Changelog, DataType, Table

_CHANGE_FORMATS = ("debezium", "canal", "maxwell", "ogg", "changelog")
# A table with a primary key in one of these is read as a stream of changes.
_TABLE_STORES = ("paimon", "fluss", "hudi", "table-store")
_NEVER_UPSERTING = ("blackhole", "print", "kafka", "filesystem")
_PARTIAL = "lookup.partial-cache."
_OLD_CACHE_KEYS = {
    "lookup.cache.max-rows": _PARTIAL + "max-rows",
    "lookup.cache.max-size": _PARTIAL + "max-rows",
    "lookup.cache-rows": _PARTIAL + "max-rows",
    "lookup.cache.ttl": _PARTIAL + "expire-after-write",
    "lookup.cache.caching-missing-key": _PARTIAL + "cache-missing-key",
}
_NO_BOUND = str(2**31)


def data_type(java: Any) -> DataType:
    root = java.getTypeRoot().name()
    children = [data_type(child) for child in java.getChildren()]
    names = java.getFieldNames() if root == "ROW" else map(str, range(len(children)))
    if root == "DECIMAL":
        return DataType(root, java.getPrecision() - java.getScale(), decimals=java.getScale())
    return DataType(root, java.getLength() if root in TEXT else 0, dict(zip(names, children, strict=True)))


def stand_in(operation: Any, statement: Statement, feed: str, catalog_type: str, like: Mapping[str, Table]) -> Table:
    """`operation` is Flink's parsed CREATE TABLE. `like` has the tables so far, by feed."""
    schema, inherited = operation.getCatalogTable().getResolvedSchema(), dict(operation.getCatalogTable().getOptions())
    parts, columns = [], {}
    for column in schema.getColumns():
        name, kind = column.getName(), column.getClass().getSimpleName()
        if kind == "ComputedColumn":
            parts.append(f"{quoted(name)} AS {column.getExpression().asSerializableString()}")
            continue
        logical = column.getDataType().getLogicalType()
        columns[name] = data_type(logical)
        metadata = " METADATA" + " VIRTUAL" * column.isVirtual() if kind == "MetadataColumn" else ""
        parts.append(f"{quoted(name)} {logical.asSerializableString()}{metadata}")
    for mark in schema.getWatermarkSpecs():
        expression = mark.getWatermarkExpression().asSerializableString()
        parts.append(f"WATERMARK FOR {quoted(mark.getRowtimeAttribute())} AS {expression}")
    key = tuple(schema.getPrimaryKey().get().getColumns()) if schema.getPrimaryKey().isPresent() else ()
    if key:
        parts.append(f"PRIMARY KEY ({', '.join(map(quoted, key))}) NOT ENFORCED")

    given, parent = statement.options, like.get(inherited.pop("feed", ""))
    connector = given.get("connector") or given.get("connector.type") or (parent.connector if parent else catalog_type)
    changelog = _changelog(connector, given, keyed=bool(key)) or (parent.changelog if parent else "")
    cache, cache_options = _cache(given)
    options = inherited | cache_options | {"connector": "flink-tuner", "feed": feed, "changelog": changelog}
    # As the user's sink would, it then takes updates by key even from a query that only inserts.
    options["upserts"] = str(bool(key) and connector not in _NEVER_UPSERTING).lower()
    identifier = operation.getTableIdentifier()
    settings = ", ".join(f"'{name}' = '{value}'" for name, value in sorted(options.items()))
    ddl = (
        f"CREATE {'TEMPORARY ' * operation.isTemporary()}TABLE {'IF NOT EXISTS ' * operation.isIgnoreIfExists()}"
        f"{identifier.asSerializableString()} ({', '.join(parts)})"
        f" WITH ({settings})"
    )
    return Table(
        identifier.getObjectName(),
        statement.line,
        feed,
        columns,
        identifier.asSerializableString(),
        ddl,
        "" if PLACEHOLDER.search(connector) else connector,
        key,
        changelog,
        cache or (parent.cache if parent and "lookup.cache" in options else ""),
    )


def _changelog(connector: str, options: Mapping[str, str], *, keyed: bool) -> Changelog:
    mode = options.get("changelog.mode") or options.get("changelog-mode") or ""
    in_store = keyed and connector in _TABLE_STORES
    if keyed and (connector.startswith("upsert-") or mode == "upsert"):
        return "upsert"
    formats = (options.get("value.format") or options.get("format") or "").replace("avro-", "")
    if connector.endswith("-cdc") or formats.startswith(_CHANGE_FORMATS) or mode == "retract":
        return "all"
    produces = connector == "fluss" or options.get("changelog-producer", "none") != "none"
    return "" if not in_store else "all" if produces else "upsert"


def _cache(options: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The kind of lookup cache, and the options that give the stand-in the same."""
    named = {_OLD_CACHE_KEYS.get(key, key): value for key, value in options.items()}
    # The old options switch the cache off with -1.
    bounds = {key: value for key, value in named.items() if key.startswith(_PARTIAL) and not value.startswith("-")}
    for found in PLACEHOLDER.finditer(" ".join([*bounds.values(), named.get("lookup.cache", "")])):
        raise InputError(unfilled_message(found[1]))
    has_old_size = _PARTIAL + "max-rows" in bounds and _PARTIAL + "max-rows" not in options
    kind = named.get("lookup.cache", "partial" if has_old_size else "none").lower()
    if kind in ("full", "all"):
        return "full", {"lookup.cache": "PARTIAL", _PARTIAL + "max-rows": _NO_BOUND}
    if kind == "none" or not bounds:
        return "", {}
    return "partial", {"lookup.cache": "PARTIAL", **bounds}
