"""The benchmarks at production size. Each step records what it has measured, and goes on from there when run again."""
