services:
  master:
    image: flink:1.20.1
    command: standalone-job --job-classname example.Sessions
    environment:
      - |
        FLINK_PROPERTIES=
        state.backend: rocksdb
        execution.checkpointing.incremental: true
  tm:
    image: flink:1.20.1
    command: taskmanager
    deploy:
      resources:
        limits: {memory: 3G, cpus: "2"}
    environment:
      FLINK_PROPERTIES: |
        jobmanager.rpc.address: master
        taskmanager.numberOfTaskSlots:3
        taskmanager.memory.process.size: 3g
        taskmanager.memory.managed.size: 900m
        state.backend.rocksdb.thread.num: 2
