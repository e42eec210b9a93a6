import pytest

from flink_config.secrets import HIDDEN, is_secret, redact_options, redact_text, secret_values


@pytest.mark.parametrize(
    "key",
    [
        "s3.secret-key",
        "s3.access.key",
        "security.ssl.rest.key-password",
        "metrics.reporter.dd.apikey",
        "fs.azure.account.key.x",
        "properties.sasl.jaas.config",
    ],
)
def test_secret_keys(key):
    assert redact_options({key: "hunter2"}) == {key: HIDDEN}


@pytest.mark.parametrize(
    "key",
    [
        "state.latency-track.keyed-state-enabled",
        "state.backend.rocksdb.bloom-filter.bits-per-key",
        "security.delegation.tokens.enabled",
        "fs.s3a.aws.credentials.provider",
        "key.format",
    ],
)
def test_harmless_keys(key):
    assert not is_secret(key)


@pytest.mark.parametrize(
    "text",
    [
        "postgres://app:hunter2@db/orders",
        "postgres://app:p@hunter2@db/orders",
        "jdbc:mysql://db/orders?user=app&password=hunter2&ssl=true",
        "jdbc:sqlserver://db;password=hunter2;x=1",
        "https://blob/x?sv=1&sig=hunter2",
        'PlainLoginModule required username="app" password="a hunter2";',
        "-Xmx1g -Djavax.net.ssl.trustStorePassword=hunter2 -ea",
        "WITH ('url' = 'x', 'password' = 'it''s hunter2')",
        "'properties.sasl.jaas.config' = 'Module required password=\"hunter2\";'",
        '{"token": "hunter2"}',
        "s3.secret-key: hunter2",
        "Loading configuration property: s3.access-key, hunter2",
        "--db-password hunter2 --rate 5",
        "Authorization: Bearer hunter2hunter2",
    ],
)
def test_secrets_inside_text(text):
    assert "hunter2" not in redact_text(text)
    assert "hunter2" not in redact_options({"some.option": text})["some.option"]
    assert any("hunter2" in secret for secret in secret_values({"some.option": text}))


def test_only_the_secret_is_hidden():
    assert redact_text("jdbc:x://db?password=abc&ssl=true") == f"jdbc:x://db?password={HIDDEN}&ssl=true"
    for text in ("http://host:8081/jobs 'key.format' = 'json'", "InvalidTokenException: it expired"):
        assert redact_text(text) == text


def test_known_secrets_are_hidden_wherever_they_stand():
    assert redact_text("denied for abcdef and abcd", {"abcd", "abcdef"}) == f"denied for {HIDDEN} and {HIDDEN}"
