"""A TrialRequest in, a Measurement out: the surrogate, real Flink, and the workloads that they run."""
