apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: sessions
spec:
  image: registry.example/sessions:7.1
  flinkVersion: v2_1
  flinkConfiguration:
    taskmanager.numberOfTaskSlots: "3"
    taskmanager.memory.managed.size: 900m
    # State
    state.backend.type: rocksdb
    state.backend.rocksdb.thread.num: "2"
    execution.checkpointing.incremental: "true"
    fs.azure.account.key.clicks: hunter2-hunter2
  taskManager:
    resource:
      memory: 3Gi
      cpu: 2
  job:
    jarURI: local:///opt/flink/usrlib/sessions.jar
    entryClass: example.Sessions
    args: [--gap, 30]
    parallelism: 6
    upgradeMode: savepoint
