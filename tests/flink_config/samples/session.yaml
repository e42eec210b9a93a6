apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: taxis
spec:
  flinkVersion: v2_1
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "2"
    state.backend.type: rocksdb
    state.backend.rocksdb.writebuffer.count: "3"
    execution.checkpointing.incremental: "true"
  taskManager:
    replicas: 10
    resource: {memory: 3g, cpu: 2}
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkSessionJob
metadata:
  name: fares
spec:
  deploymentName: taxis
  job:
    jarURI: https://jars.example/fares.jar
    parallelism: 6
    upgradeMode: last-state
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkSessionJob
metadata:
  name: tips
spec:
  deploymentName: taxis
  flinkConfiguration:
    state.backend.rocksdb.writebuffer.count: "5"
    taskmanager.memory.managed.fraction: "0.7"
  job:
    jarURI: https://jars.example/tips.jar
    args: [--currency, NOK]
    parallelism: 2
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkSessionJob
metadata:
  name: elsewhere
spec:
  deploymentName: buses
  job: {jarURI: https://jars.example/buses.jar}
