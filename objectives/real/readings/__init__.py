"""Turns what Flink, RocksDB, the JVM and the kernel report into the figures of a Measurement."""
