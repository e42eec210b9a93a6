"""The body for each chat service. Only a server on loopback is ever sent one."""

import json

import pytest

from tests.services import serving
from tuner.fleet.chat_bodies import body_for
from tuner.fleet.webhook import Webhook

SLACK = "https://hooks.slack.com/services/T0/B0/x"
CONNECTOR = "https://acme.webhook.office.com/webhookb2/a@b/IncomingWebhook/c/d"
GOOGLE = "https://chat.googleapis.com/v1/spaces/A/messages?key=k&token=t"
DISCORD = "https://discord.com/api/webhooks/1/x"
FLOWS = [
    "https://prod-1.westus.logic.azure.com:443/workflows/a/triggers/manual/paths/invoke?sig=s",
    "https://default0.a1.environment.api.powerplatform.com:443/powerautomate/automations/direct/workflows/a?sig=s",
]
TEXT = "@everyone <users/all> <!here>\n``` [a](b) *c* & d"
ESCAPED = "@everyone &lt;users/all&gt; &lt;!here&gt;\n``` [a](b) *c* &amp; d"
DOCUMENTED = {"event": "withdrawal", "name": "job", "text": ESCAPED, "removals": ["a"]}


def body(address, text=TEXT):
    return body_for(address, "withdrawal", "job", text, {"removals": ["a"]})


def code(block):
    """What a reader sees of a message that is one code block."""
    before, inside, after = block.split("```")
    assert before == after == ""
    return inside.strip().replace("\N{ZERO WIDTH SPACE}", "")


@pytest.mark.parametrize(
    "address",
    [
        "https://chat.example/hooks/abc",
        "https://hooks.slack.com/triggers/T0/1/x",
        "https://discord.com.example/api/webhooks/1/x",
        "https://relay.example/chat.googleapis.com/v1",
        "https://chat.googleapis.com@relay.example/",
    ],
)
def test_any_other_address_gets_the_documented_fields(address):
    assert body(address) == DOCUMENTED


def test_slack_gets_text_that_is_not_markup():
    assert body(SLACK) == {"text": ESCAPED, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


@pytest.mark.parametrize("address", [CONNECTOR, "https://outlook.office.com/webhook/a", *FLOWS])
def test_teams_gets_a_card_and_a_flow_keeps_the_documented_fields(address):
    sent = body(address)
    (attachment,) = sent.pop("attachments")
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [block["inlines"] for block in attachment["content"]["body"]]
    assert runs == [[{"type": "TextRun", "text": line}] for line in TEXT.splitlines()]
    assert sent == {"type": "message"} | (DOCUMENTED if address in FLOWS else {})


@pytest.mark.parametrize(("address", "mention"), [(GOOGLE, "<users/all>"), (f"{DISCORD}/slack", "@everyone")])
def test_a_service_that_cannot_turn_mentions_off_gets_none(address, mention):
    sent = body(address)
    assert list(sent) == ["text"] and code(sent["text"]) == TEXT and mention not in sent["text"]


@pytest.mark.parametrize("address", [DISCORD, "https://ptb.discordapp.com/api/v10/webhooks/1/x?thread_id=2"])
def test_discord_gets_content_that_mentions_nobody(address):
    sent = body(address)
    assert code(sent.pop("content")) == TEXT and sent == {"allowed_mentions": {"parse": []}}


@pytest.mark.parametrize("line", ["key: value\n", "<\N{GRINNING FACE}`"])
@pytest.mark.parametrize(
    ("address", "limit"), [(SLACK, 40_000), (CONNECTOR, 28_000), (GOOGLE, 32_000), (DISCORD, 2000)]
)
def test_a_long_text_is_cut_to_the_limit_between_lines_and_says_so(address, limit, line):
    sent = json.dumps(body(address, line * 5000))
    assert limit - 200 < len(sent) <= limit and "does not fit" in sent
    assert sent.count("key") == sent.count("key: value")


def test_what_a_teams_connector_could_not_pass_on_is_told_again(tmp_path, monkeypatch):
    texts, notices = ["1", "Microsoft Teams endpoint returned HTTP error 429 with ContextId 0"], []
    monkeypatch.setenv("FLINK_TUNER_HOME", str(tmp_path))
    with serving(lambda _: (200, texts.pop())) as address:
        monkeypatch.setenv("FLINK_TUNER_WEBHOOK", address)
        for _ in range(3):
            Webhook("job", None, notices.append).failure("No disk.")
    assert (texts, notices) == ([], ["The webhook answered 429. The next run tries again."])
