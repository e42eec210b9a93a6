# Two streams joined with no time bound, and a state TTL.
name: regular-join
workload: {builtin: regular-join, rate: 70%}
container: {memory: 2g, cpus: 2}
budget: {trials: 25}
