-- Queries in the shapes of the Nexmark benchmark, over one stream of people, auctions and bids.
SET 'table.exec.state.ttl' = '1 d';
SET 'state.backend.rocksdb.writebuffer.count' = '5';
SET 'state.backend.rocksdb.memory.write-buffer-ratio' = '0.3';

CREATE TABLE shape (
  kind INT,
  person ROW<id BIGINT, name STRING, state VARCHAR(2), happened TIMESTAMP(3)>,
  auction ROW<id BIGINT, seller BIGINT, category INT, reserve DECIMAL(9, 2), tags ARRAY<STRING>, happened TIMESTAMP(3), expires TIMESTAMP(3)>,
  bid ROW<auction BIGINT, bidder BIGINT, price BIGINT, happened TIMESTAMP(3), extra STRING>,
  happened AS CASE WHEN kind = 0 THEN person.happened WHEN kind = 1 THEN auction.happened ELSE bid.happened END,
  WATERMARK FOR happened AS happened - INTERVAL '1' SECOND
) WITH ('connector' = 'datagen');

CREATE TABLE events (
  `offset` BIGINT METADATA VIRTUAL,
  headers MAP<STRING, BYTES> METADATA
) WITH (
  'connector' = 'kafka',
  'properties.bootstrap.servers' = 'kafka.example:9092',
  'properties.sasl.jaas.config' = 'Login required password="example-secret";'
) LIKE shape (EXCLUDING OPTIONS);

CREATE TEMPORARY TABLE rates (
  category INT,
  fee DOUBLE,
  active BOOLEAN,
  since DATE,
  changed_s BIGINT,
  changed AS TO_TIMESTAMP(FROM_UNIXTIME(changed_s)),
  WATERMARK FOR changed AS changed,
  PRIMARY KEY (category) NOT ENFORCED
) WITH ('connector' = 'upsert-kafka', 'properties.bootstrap.servers' = 'kafka.example:9092');

CREATE TABLE pairs (a BIGINT, b BIGINT) PARTITIONED BY (b) WITH ('connector' = 'filesystem', 'path' = 's3://example/pairs');
CREATE TABLE totals (a BIGINT, b BIGINT, PRIMARY KEY (a) NOT ENFORCED) WITH ('connector' = 'jdbc', 'password' = 'example-secret');

CREATE VIEW people AS SELECT person.id, person.name, person.state, happened FROM events WHERE kind = 0;
CREATE VIEW auctions AS SELECT auction.id, auction.seller, auction.category, auction.expires, happened FROM events WHERE kind = 1;
CREATE VIEW bids AS SELECT bid.auction, bid.bidder, bid.price, bid.extra, happened FROM events WHERE kind = 2;

EXECUTE STATEMENT SET BEGIN
-- A regular join.
INSERT INTO pairs /*+ OPTIONS('path' = 's3://example-secret/(other)') */
SELECT /*+ STATE_TTL('a' = '1h', 'p' = '2h') */ a.id, p.id FROM auctions a JOIN people p ON a.seller = p.id WHERE p.state IN ('OR', 'CA');
-- A sliding window, and the top of each.
INSERT INTO pairs
SELECT auction, n FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY n DESC) AS place FROM (
    SELECT auction, window_start, window_end, COUNT(*) AS n
    FROM TABLE(HOP(TABLE bids, DESCRIPTOR(happened), INTERVAL '2' SECOND, INTERVAL '4' SECOND))
    GROUP BY auction, window_start, window_end))
WHERE place <= 3;
-- Sessions.
INSERT INTO pairs SELECT bidder, COUNT(*) FROM bids GROUP BY bidder, SESSION(happened, INTERVAL '3' SECOND);
-- Deduplication.
INSERT INTO pairs
SELECT auction, price FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY bidder, auction ORDER BY happened DESC) AS n FROM bids) WHERE n = 1;
-- Top-N.
INSERT INTO pairs
SELECT auction, price FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY auction ORDER BY price DESC) AS n FROM bids) WHERE n <= 3;
-- A temporal join, then an aggregate into an upsert sink.
INSERT INTO totals
SELECT a.seller, COUNT(r.fee) FROM auctions a JOIN rates FOR SYSTEM_TIME AS OF a.happened AS r ON a.category = r.category GROUP BY a.seller;
END;
