"""From the method's messages to chat turns, and from there to the text of a prompt."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Self

from search_o1.core.markers import END_THINK, THINK
from search_o1.core.models import Message

Turns = list[dict[str, str]]

_SLOT = re.compile(r"SLOT(\d+)TOLS")


def chat_turns(messages: Iterable[Message]) -> Turns:
    """For an API that cannot continue a turn: results come from the user, who also has the last word."""
    turns = _merge(messages, result_role="user")
    return turns if turns and turns[-1]["role"] == "user" else [*turns, {"role": "user", "content": "Continue."}]


def split_open_turn(messages: Iterable[Message]) -> tuple[Turns, str]:
    """The finished turns, and what the assistant's turn holds so far."""
    turns = _merge(messages, result_role="assistant")
    return (turns[:-1], turns[-1]["content"]) if turns and turns[-1]["role"] == "assistant" else (turns, "")


def _merge(messages: Iterable[Message], result_role: str) -> Turns:
    """Neighbours with one role become one turn, since many templates insist that roles alternate."""
    runs = groupby((m for m in messages if m.text), lambda m: result_role if m.role == "result" else m.role)
    return [{"role": r, "content": ("" if r == "assistant" else "\n\n").join(m.text for m in run)} for r, run in runs]


def slots(roles: Sequence[str], system_role: bool) -> Turns:
    """Turns of placeholders. For a template with no system role, the system text opens the first user turn."""
    messages = (Message("assistant" if r == "assistant" else "user", f"SLOT{n}TOLS") for n, r in enumerate(roles))
    if system_role:
        return [{"role": role, "content": message.text} for role, message in zip(roles, messages, strict=True)]
    return _merge(messages, result_role="user")


@dataclass(frozen=True)
class Frame:
    """A chat template, rendered around placeholders. The template never sees our text, so it cannot rewrite it."""

    text: str

    @classmethod
    def parse(cls, rendered: str, turns: int, thinking: bool) -> Self | None:
        if {int(n) for n in _SLOT.findall(rendered)} != set(range(turns)):
            return None
        frame = cls(rendered)
        # QwQ's and R1's templates have no switch, so their thinking is closed before it begins.
        return cls(f"{rendered}\n{END_THINK}\n\n") if frame.opens_thinking and not thinking else frame

    @property
    def opens_thinking(self) -> bool:
        return self.text.rstrip().endswith(THINK)

    def fill(self, turns: Turns) -> str:
        return _SLOT.sub(lambda slot: turns[int(slot[1])]["content"], self.text)
