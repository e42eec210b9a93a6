"""The body that a webhook's address takes. A chat service gets the text in a form that it shows letter for letter."""

import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

Body = dict[str, object]

_CUT = "\n(The rest does not fit into one message.)"
_NO_WIDTH = "\N{ZERO WIDTH SPACE}"
_DISCORD = r"([\w-]+\.)?discord(app)?\.com/api/(v\d+/)?webhooks/"
# Power Automate, which runs the Workflows of Teams, shares the first of these with Azure's Logic Apps.
_FLOW = r"[\w.-]+\.(logic\.azure\.(com|us)|api\.powerplatform\.(com|us))/"
_TEAMS_BYTES = 28_000


def body_for(address: str, event: str, name: str, text: str, more: Mapping[str, object]) -> Body:
    parts = urlsplit(address)
    place = f"{parts.hostname}{parts.path}"
    for pattern, form, limit in _SERVICES:
        if re.match(pattern, place):
            return _fitted(form, text, limit)
    # Services that copy Slack's format read `text`, and take what stands in angle brackets for a link or a mention.
    body: Body = {"event": event, "name": name, "text": html.escape(text, quote=False), **more}
    # The address does not say whether its flow posts the card or reads the fields.
    return body | _fitted(_teams, text, _TEAMS_BYTES) if re.match(_FLOW, place) else body


def _fitted(form: Callable[[str], Body], text: str, limit: int) -> Body:
    """The length of the JSON is never below a service's own count, be that of bytes or of characters."""
    if len(json.dumps(whole := form(text))) <= limit:
        return whole
    too_long = bisect_right(range(len(text)), limit, key=lambda end: len(json.dumps(form(text[:end] + _CUT))))
    start = text[: too_long - 1]
    # At the end of a line, so that nobody pastes half a value.
    return form((start.rpartition("\n")[0] or start) + _CUT)


def _slack(text: str) -> Body:
    return {"text": html.escape(text, quote=False), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def _teams(text: str) -> Body:
    """A TextRun is the one kind of text in an Adaptive Card that is not Markdown."""
    lines = [
        {"type": "RichTextBlock", "spacing": "none", "inlines": [{"type": "TextRun", "text": line}]}
        for line in text.splitlines()
        if line
    ]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": lines, "msteams": {"width": "Full"}}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _google_chat(text: str) -> Body:
    """It refuses a field that it does not know, and has no escape for the bracket that opens a mention or a link."""
    return {"text": _code_block(re.sub(r"<(?=\S)", f"<{_NO_WIDTH}", text))}


def _discord(text: str) -> Body:
    return {"content": _code_block(text), "allowed_mentions": {"parse": []}}


def _discord_as_slack(text: str) -> Body:
    """This form has no field that turns mentions off."""
    return {"text": _code_block(text.replace("@", f"@{_NO_WIDTH}"))}


def _code_block(text: str) -> str:
    return "```\n" + re.sub("`(?=`)", f"`{_NO_WIDTH}", text) + "\n```"


# The start of the host and path, the body, and the longest message.
_SERVICES: tuple[tuple[str, Callable[[str], Body], int], ...] = (
    (r"hooks\.slack(-gov)?\.com/services/", _slack, 40_000),
    (r"([\w.-]+\.webhook|outlook)\.office(365)?\.(com|us)/webhook", _teams, _TEAMS_BYTES),
    (r"chat\.googleapis\.com/", _google_chat, 32_000),
    (_DISCORD + r"[^/]+/[^/]+/slack/?$", _discord_as_slack, 2000),
    (_DISCORD, _discord, 2000),
)
