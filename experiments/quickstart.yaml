# A first study in under four minutes. It needs only Java.
name: quickstart
runner: local
workload: {builtin: window-aggregate, keys: 330_000}
container: {memory: 1280m, cpus: 2}
search:
  preset: core
  bloom_filter: [false, true]
measure: {warmup: 4s, window: 8s, burst: 4s}
budget: {trials: 5}
confirm: false  # reruns and a soak would take a quarter of an hour more
