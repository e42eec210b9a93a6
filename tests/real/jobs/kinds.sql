-- One job with many kinds of input. No table needs a word in the experiment file.
CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = 's3://example/lake');
USE CATALOG lake;

CREATE TABLE depot.stock (sku BIGINT, site BIGINT, units INT, PRIMARY KEY (sku) NOT ENFORCED)
WITH ('connector' = 'mysql-cdc');
CREATE TABLE depot.shelves (shelf STRING, variant BIGINT, PRIMARY KEY (shelf) NOT ENFORCED)
WITH ('connector' = 'upsert-kafka');
CREATE TABLE depot.sites (site BIGINT, town STRING, PRIMARY KEY (site) NOT ENFORCED)
WITH ('connector' = 'jdbc', 'lookup.cache.max-rows' = '500', 'lookup.cache.ttl' = '1 min');
CREATE TABLE depot.scans (
  parcel BIGINT,
  site BIGINT,
  step STRING,
  body STRING,
  counts MAP<INT, INT>,
  head ROW<sent STRING>,
  ts AS TO_TIMESTAMP(head.sent, 'dd.MM.yyyy HH:mm:ss.SSS'),
  seen AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '1' SECOND
) WITH ('connector' = 'kafka', 'topic' = '${TOPIC}');
CREATE TABLE depot.claims (claim BIGINT, about STRING, celsius DOUBLE) WITH ('connector' = 'kafka');
CREATE TABLE depot.by_units (units INT, site BIGINT, PRIMARY KEY (units) NOT ENFORCED) WITH ('connector' = 'jdbc');
CREATE TABLE depot.counts (name STRING, n BIGINT) WITH ('connector' = 'blackhole');
USE depot;

-- Retractions, and a sink whose key is not the query's.
INSERT INTO by_units SELECT MAX(units), site FROM stock GROUP BY site;
CREATE TABLE per_variant WITH ('connector' = 'blackhole') AS SELECT variant, COUNT(*) AS n FROM shelves GROUP BY variant;
-- A lookup, and a condition inside JSON.
INSERT INTO counts
SELECT t.town, COUNT(*) FROM scans s JOIN sites FOR SYSTEM_TIME AS OF s.seen AS t ON s.site = t.site
WHERE JSON_VALUE(s.body, '$.lane') LIKE 'north-%' GROUP BY t.town;
-- A join through an expression, behind a range.
INSERT INTO counts
SELECT c.about, c.claim FROM claims c JOIN scans s ON c.about = CONCAT('parcel-', CAST(s.parcel AS STRING))
WHERE c.celsius BETWEEN -30 AND -2;
-- A window on a time in the script's own format.
INSERT INTO counts SELECT 'site', COUNT(*) FROM scans GROUP BY site, TUMBLE(ts, INTERVAL '2' SECOND);
INSERT INTO counts
SELECT 'lost', parcel FROM scans MATCH_RECOGNIZE (
  PARTITION BY parcel ORDER BY ts MEASURES A.site AS site PATTERN (A B) WITHIN INTERVAL '5' SECOND
  DEFINE A AS A.step = 'loaded', B AS B.step = 'missing');
