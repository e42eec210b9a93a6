"""Trials on real Flink. `docker` and `local` differ only in their Cluster."""
