-- SET 'state.backend.type' = 'hashmap';
SET 'state.backend.type' = 'rocksdb';
set 'pipeline.name' = 'Bob''s; sessions';
/* tuned; do not touch */
SET execution.checkpointing.incremental=true;
SET 'state.backend.rocksdb.thread.num'
  = '2';
CREATE TABLE clicks (url STRING) WITH ('connector' = 'jdbc', 'password' = 'hunter2-hunter2');
ALTER TABLE clicks SET ('scan.fetch-size' = '10');
