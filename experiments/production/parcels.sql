SET 'pipeline.name' = 'parcel-tracking';
SET 'table.exec.state.ttl' = '14 d';

CREATE TABLE parcels (
  parcel_id BIGINT,
  sender_id BIGINT,
  service STRING,
  label STRING
) WITH (
  'connector' = 'kafka',
  'topic' = 'parcels',
  'properties.bootstrap.servers' = 'kafka.example:9092',
  'format' = 'json'
);

CREATE TABLE scans (
  scan_id STRING,
  parcel_id BIGINT,
  depot STRING,
  kind STRING,
  received AS PROCTIME()
) WITH (
  'connector' = 'kafka',
  'topic' = 'scans',
  'properties.bootstrap.servers' = 'kafka.example:9092',
  'format' = 'json'
);

CREATE TABLE tracking (
  parcel_id BIGINT,
  scans BIGINT,
  last_depot STRING,
  label STRING,
  PRIMARY KEY (parcel_id) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka',
  'topic' = 'tracking',
  'properties.bootstrap.servers' = 'kafka.example:9092',
  'key.format' = 'json',
  'value.format' = 'json'
);

-- A scanner that loses its connection sends its scans again.
CREATE VIEW first_scans AS
SELECT scan_id, parcel_id, depot
FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY scan_id ORDER BY received) AS n
  FROM scans
  WHERE kind IN ('ARRIVED', 'DEPARTED', 'DELIVERED')
)
WHERE n = 1;

INSERT INTO tracking
SELECT p.parcel_id, COUNT(*), LAST_VALUE(s.depot), LAST_VALUE(p.label)
FROM parcels p JOIN first_scans s ON s.parcel_id = p.parcel_id
WHERE p.service <> 'LETTER'
GROUP BY p.parcel_id;
