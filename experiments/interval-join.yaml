# Orders joined with their payments, some of which are late.
name: interval-join
workload: {builtin: interval-join, rate: 70%}
container: {memory: 2g, cpus: 2}
budget: {trials: 25}
