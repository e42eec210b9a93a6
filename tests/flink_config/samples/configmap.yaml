apiVersion: v1
kind: ConfigMap
metadata:
  name: sessions
data:
  config.yaml: |
    taskmanager:
      numberOfTaskSlots: 3
      memory.process.size: 3g
      memory.managed.size: 900m
    state.backend.type: rocksdb
    state.backend.rocksdb.thread.num: 2
    execution.checkpointing.incremental: true
  # Logging
  log4j-console.properties: |
    rootLogger.level = INFO
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: workers
spec:
  template:
    spec:
      containers:
        - name: proxy
          resources: {limits: {memory: 64Mi}}
        - name: flink
          image: apache/flink:2.1.0-java17
          args: ["taskmanager"]
          resources:
            limits:
              memory: 3Gi
              cpu: 2500m
      volumes:
        - name: conf
          configMap: {name: sessions}
