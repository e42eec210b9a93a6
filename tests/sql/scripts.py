"""Small pieces from which the tests put their scripts together."""


def table(name, columns, connector="kafka", **options):
    written = "".join(f", '{key.replace('_', '.')}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE {name} ({columns}) WITH ('connector' = '{connector}'{written});\n"


def counted(columns, where="TRUE", key="id"):
    """Counts the rows of a table `t` for each key."""
    return table("t", f"id BIGINT, {columns}") + f"SELECT {key}, COUNT(*) FROM t WHERE {where} GROUP BY {key};"


def windowed(columns, time):
    return (
        table("t", f"id BIGINT, {columns}, ts AS {time}, WATERMARK FOR ts AS ts - INTERVAL '2' SECOND")
        + "SELECT id, COUNT(*) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE))"
        " GROUP BY id, window_start, window_end;"
    )


def joined(left, right, on, kind=""):
    return table("a", left) + table("b", right) + f"SELECT * FROM a {kind} JOIN b ON {on};"
