"""A model's own chat template, in the form that Ollama runs.

Models ship a Jinja template, and Ollama runs Go templates. Its import takes the nearest of a few that it knows, or
none. So we render the real one around placeholders, and keep the text that it puts between the messages.
"""

import json
import mmap
import struct
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

_HOLE = "\ue000"
_GGUF_KEY = struct.pack("<Q23sI", 23, b"tokenizer.chat_template", 8)  # the key's length, the key, and "a string"


def read_template(files: Sequence[Path]) -> tuple[str, str] | None:
    """The Jinja template and the end-of-text token that it may refer to."""
    if files[0].suffix == ".gguf":
        with files[0].open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if (start := data.find(_GGUF_KEY, 0, 100_000_000)) < 0:
                return None
            data.seek(start + len(_GGUF_KEY))
            source = data.read(int.from_bytes(data.read(8), "little")).decode()
        return None if "eos_token" in source else (source, "")  # the file has only that token's number
    texts = {file.name: file.read_text("utf-8") for file in files if file.stem in ("tokenizer_config", "chat_template")}
    config = json.loads(texts.get("tokenizer_config.json", "{}"))
    jinja, end = texts.get("chat_template.jinja") or config.get("chat_template"), config.get("eos_token") or ""
    return (jinja, end["content"] if isinstance(end, dict) else end) if isinstance(jinja, str) else None


def go_template(source: str, eos_token: str) -> str | None:
    """None if the template does more than put fixed text between messages."""

    def between(*roles: str, **switches: Any) -> list[str]:
        text = jinja.from_string(source).render(
            messages=[{"role": role, "content": _HOLE} for role in roles],
            add_generation_prompt=True,
            bos_token="",  # Ollama adds it
            eos_token=eos_token,
            strftime_now=datetime.now(UTC).strftime,
            **switches,
        )
        return ["{{ " + json.dumps(part, ensure_ascii=False) + " }}" for part in text.split(_HOLE)]

    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"])
    try:
        opening, before_reply, after_reply, ending = between("user", "assistant", "user")
        before_system, after_system, _ = between("system", "user")
        _, ending_unthinking = between("user", enable_thinking=False)
    except (TemplateError, ValueError):
        return None
    # Ollama learns that a model thinks, and with which tags, from this clause.
    thought = "{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}" if "<think>" in source else ""
    return (
        "{{ range $i, $_ := .Messages }}"
        '{{ if eq .Role "system" }}' + before_system + "{{ .Content }}" + after_system
        + '{{ else if eq .Role "user" }}{{ if eq $i 0 }}' + opening + "{{ end }}{{ .Content }}"
        + "{{ else }}" + before_reply + thought + "{{ .Content }}" + after_reply + "{{ end }}{{ end }}"
        + "{{ if and .IsThinkSet (not .Think) }}" + ending_unthinking + "{{ else }}" + ending + "{{ end }}"
    )  # fmt: skip
