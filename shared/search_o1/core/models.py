"""What the method knows of a language model, and how it talks to one."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Sampling:
    """None leaves a value to the server."""

    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    repetition_penalty: float | None = None
    seed: int | None = None


@dataclass(frozen=True)
class Model:
    name: str
    backend: str
    context_tokens: int
    sampling: Sampling
    """What the model's makers recommend."""
    continues: bool = True
    """Whether the server can continue an assistant turn. A chat-only API cannot."""
    opens_thinking: bool = False
    """Whether the chat template ends in `<think>`, so that the output holds only the closing tag."""
    parameters: int | None = None


@dataclass(frozen=True)
class Message:
    """One part of a prompt.

    The `assistant` and `result` messages after the last `user` message are the open turn. A server that can continue
    a turn gets them joined as they are, after its generation prompt. A chat-only API gets each result as a user turn.
    """

    role: Literal["system", "user", "assistant", "result"]
    text: str


@dataclass(frozen=True)
class Completion:
    model: str
    prompt: str
    """Exactly what was sent: the rendered text, or the JSON messages for a chat-only API."""
    output: str
    """The new text only. A separate reasoning field is put back in front, between think tags."""
    finish: Literal["stop", "length", "cut"]
    """`stop`: a stop string, kept or not, or the end of the turn. `cut`: the client hung up, having seen enough."""
    sampling: Sampling
    max_tokens: int
    prompt_tokens: int
    output_tokens: int
    cached_tokens: int = 0
