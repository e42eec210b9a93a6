"""A user's SQL script: `planning` has Flink plan it, `query` reads that plan, and `data` derives its input."""
