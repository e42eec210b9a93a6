SET 'pipeline.name' = 'paid-orders';

CREATE TABLE orders (
  order_id BIGINT,
  shop_id BIGINT,
  customer ROW<id BIGINT, region STRING>,
  status STRING,
  placed_ms BIGINT,
  placed AS TO_TIMESTAMP_LTZ(placed_ms, 3),
  seen AS PROCTIME(),
  WATERMARK FOR placed AS placed - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = 'orders',
  'properties.bootstrap.servers' = '${BROKERS}',
  'properties.sasl.jaas.config' = 'PlainLoginModule required username="flink" password="example-kafka-secret";',
  'format' = 'json'
);

CREATE TABLE payments (
  reference STRING,
  amount DECIMAL(10, 2),
  paid TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
  WATERMARK FOR paid AS paid - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = 'payments',
  'properties.bootstrap.servers' = '${BROKERS}',
  'format' = 'json'
);

CREATE TABLE shops (
  shop_id BIGINT,
  town STRING,
  PRIMARY KEY (shop_id) NOT ENFORCED
) WITH (
  'connector' = 'jdbc',
  'url' = 'jdbc:postgresql://db.example:5432/shops',
  'table-name' = 'shops',
  'password' = '${DB_PASSWORD}',
  'lookup.cache' = 'PARTIAL',
  'lookup.partial-cache.max-rows' = '10000'
);

CREATE TABLE spending (
  customer_id BIGINT,
  last_town STRING,
  total DECIMAL(38, 2),
  PRIMARY KEY (customer_id) NOT ENFORCED
) WITH (
  'connector' = 'upsert-kafka',
  'topic' = 'spending',
  'properties.bootstrap.servers' = '${BROKERS}',
  'key.format' = 'json',
  'value.format' = 'json'
);

CREATE VIEW confirmed_orders AS
SELECT o.order_id, o.customer.id AS customer_id, s.town, o.placed
FROM orders o JOIN shops FOR SYSTEM_TIME AS OF o.seen AS s ON o.shop_id = s.shop_id
WHERE o.status IN ('CONFIRMED', 'SHIPPED') AND o.customer.region = '${REGION}';

INSERT INTO spending
SELECT o.customer_id, LAST_VALUE(o.town), SUM(p.amount)
FROM confirmed_orders o JOIN payments p
  ON p.reference = CONCAT('order-', CAST(o.order_id AS STRING))
 AND p.paid BETWEEN o.placed AND o.placed + INTERVAL '30' MINUTE
WHERE p.amount >= ${LEAST_AMOUNT}
GROUP BY o.customer_id;
