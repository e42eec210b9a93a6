"""A user's SQL script as a workload: their queries unchanged, on paced sources and discarding sinks."""
