# A window aggregate that writes its state for every event.
name: window-aggregate
workload: {builtin: window-aggregate, rate: 70%}
container: {memory: 2g, cpus: 2}
budget: {trials: 25}
