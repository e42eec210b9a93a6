SET 'pipeline.name' = 'paid-orders';

CREATE TABLE orders (
  order_id BIGINT,
  customer ROW<id BIGINT, country STRING>,
  basket STRING,
  placed_ms BIGINT,
  placed AS TO_TIMESTAMP_LTZ(placed_ms, 3),
  WATERMARK FOR placed AS placed - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = 'orders',
  'properties.bootstrap.servers' = 'kafka.example:9092',
  'properties.sasl.jaas.config' = 'PlainLoginModule required username="flink" password="example-kafka-secret";',
  'format' = 'json'
);

CREATE TABLE payments (
  order_id BIGINT,
  amount DECIMAL(10, 2),
  paid TIMESTAMP_LTZ(3) METADATA FROM 'timestamp',
  kafka_offset BIGINT METADATA FROM 'offset' VIRTUAL,
  WATERMARK FOR paid AS paid - INTERVAL '5' SECOND
) WITH (
  'connector' = 'kafka',
  'topic' = 'payments',
  'properties.bootstrap.servers' = 'kafka.example:9092',
  'format' = 'json'
);

CREATE TABLE paid_orders (
  order_id BIGINT,
  country STRING,
  basket STRING,
  amount DECIMAL(10, 2)
) WITH (
  'connector' = 'kafka',
  'topic' = 'paid-orders',
  'properties.bootstrap.servers' = 'kafka.example:9092',
  'format' = 'json'
);

INSERT INTO paid_orders
SELECT o.order_id, o.customer.country, o.basket, p.amount
FROM orders o JOIN payments p
  ON o.order_id = p.order_id
 AND p.paid BETWEEN o.placed AND o.placed + INTERVAL '30' MINUTE;
