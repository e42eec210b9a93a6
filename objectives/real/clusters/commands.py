"""What the tuner runs inside a Flink container. It needs only bash, coreutils and find, as Flink's scripts do."""

import json
from typing import Any

# Sends the request in $method, $path and $body to the JobManager, and prints the answer.
REST_REQUEST = r"""
{ printf '%s %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: %s\r\n\r\n%s' \
    "$method" "$path" "${#body}" "$body" >&3; timeout 20 cat <&3; } 2>/dev/null 3<>/dev/tcp/127.0.0.1/8081
"""


def rest_answer(printed: bytes) -> Any:
    """None unless it is a whole answer of success."""
    head, _, content = printed.partition(b"\r\n\r\n")
    return json.loads(content) if head.startswith(b"HTTP/1.1 20") and content.endswith((b"}", b"]")) else None


def free_disk_command(folder: str) -> list[str]:
    return ["stat", "-f", "-c", "%a %S", folder]


def free_disk_answer(printed: bytes) -> int:
    blocks, block_bytes = map(int, printed.split())
    return blocks * block_bytes


def read_command(folder: str, name_pattern: str) -> list[str]:
    return ["find", folder, "-type", "f", "-name", name_pattern, "-exec", "cat", "{}", "+"]
