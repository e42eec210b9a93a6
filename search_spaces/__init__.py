"""The knobs, their ranges for a given container, and the Flink options that a point stands for."""
