apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: paid-orders
spec:
  image: flink-tuner/flink:2.3.0
  flinkVersion: v2_3
  serviceAccount: flink
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "1"
    # State
    state.backend.type: rocksdb
    taskmanager.memory.managed.size: 96m
    execution.checkpointing.interval: 30s
    execution.checkpointing.incremental: "true"
    execution.checkpointing.dir: s3://example-bucket/paid-orders
    high-availability.type: kubernetes
    high-availability.storageDir: s3://example-bucket/ha
    s3.secret-key: example-s3-secret
  jobManager:
    resource: {memory: 1600m, cpu: 1}
  taskManager:
    resource: {memory: 1280m, cpu: 2}
  job:
    jarURI: local:///opt/flink/usrlib/sql-runner.jar
    parallelism: 4
    upgradeMode: stateless
