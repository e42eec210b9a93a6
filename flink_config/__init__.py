"""Flink's own rules: sizes, options, the memory split, the RocksDB budget and config files."""
