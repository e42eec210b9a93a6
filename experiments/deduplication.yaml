# A deduplication that mostly reads its state.
name: deduplication
workload: {builtin: deduplication, rate: 70%}
container: {memory: 2g, cpus: 2}
budget: {trials: 25}
