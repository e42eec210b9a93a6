"""A PyFlink job whose worker holds on to as many MiB as its argument says."""

import sys

from pyflink.common import Types
from pyflink.datastream import KeyedProcessFunction, StreamExecutionEnvironment
from pyflink.datastream.state import ValueStateDescriptor
from pyflink.table import StreamTableEnvironment


class Count(KeyedProcessFunction):
    def __init__(self, ballast_mib):
        self.ballast_mib = ballast_mib

    def open(self, context):
        self.ballast = b"x" * (self.ballast_mib << 20)
        self.count = context.get_state(ValueStateDescriptor("count", Types.LONG()))

    def process_element(self, row, context):
        self.count.update((self.count.value() or 0) + 1)
        yield row[0]


if __name__ == "__main__":
    env = StreamExecutionEnvironment.get_execution_environment()
    tables = StreamTableEnvironment.create(env)
    tables.execute_sql("CREATE TABLE events (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '50')")
    events = tables.to_data_stream(tables.from_path("events"))
    events.key_by(lambda row: row[0], Types.INT()).process(Count(int(sys.argv[1])), Types.INT())
    env.execute("counter")
