"""Rules for text that comes from outside."""

import re

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def clean(text: str) -> str:
    """Drop NULs and lone surrogates, which Postgres refuses. Called on entry, so that offsets and hashes hold."""
    return _UNSTORABLE.sub("", text)


def estimate_tokens(text: str) -> int:
    """On the high side for English, and about right for Chinese and code."""
    return len(text.encode()) // 3 + 1


def shorten(text: str, chars: int) -> str:
    """At most that many characters: the start and, since conclusions come last, more of the end."""
    if len(text) <= chars:
        return text
    head = chars // 3
    return f"{text[:head]} … {text[len(text) - max(0, chars - head - 3) :]}"
