"""Flink in pods. The tuner creates them, and reaches into them through `exec`."""
