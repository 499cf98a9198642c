"""The I/O that the method asks for. A job has one step at a time, and each stage has its own queue and service."""

import json
from dataclasses import dataclass
from hashlib import sha256
from typing import ClassVar, Literal

from search_o1.core.markers import MARKER_SETS, Markers
from search_o1.core.models import Message, Sampling
from search_o1.core.sources import Hit

Stage = Literal["reason", "search", "read", "refine"]

Selection = Literal["ranked", "window", "lead"]
"""How passages are chosen: the best of all pages; the paper's window around each snippet; or each page's start."""

LOOK_CHARS = (6_000, 40_000)


@dataclass(frozen=True)
class Begin:
    """Find out which models will run this job."""

    stage: ClassVar[Stage] = "reason"
    model: str | None


@dataclass(frozen=True)
class Generate:
    model: str
    messages: tuple[Message, ...]
    sampling: Sampling
    max_tokens: int
    stop: tuple[str, ...] = ()
    thinking: bool = True
    """False asks the chat template to turn thinking off, where it can."""
    markers: Markers = MARKER_SETS["none"]

    @property
    def messages_hash(self) -> str:
        return sha256(json.dumps([(message.role, message.text) for message in self.messages]).encode()).hexdigest()


@dataclass(frozen=True)
class Reason(Generate):
    stage: ClassVar[Stage] = "reason"


@dataclass(frozen=True)
class Refine(Generate):
    """Reason-in-Documents."""

    stage: ClassVar[Stage] = "refine"


@dataclass(frozen=True)
class Search:
    stage: ClassVar[Stage] = "search"
    query: str
    top_k: int = 10
    collection: str | None = None
    web: bool = True
    allow_domains: tuple[str, ...] = ()
    block_domains: tuple[str, ...] = ()


@dataclass(frozen=True)
class Read:
    stage: ClassVar[Stage] = "read"
    query: str
    hits: tuple[Hit, ...]
    reasoning: str = ""
    """The question and the latest reasoning, which help to choose passages."""
    selection: Selection = "ranked"
    budgets: tuple[int, ...] = LOOK_CHARS
    """Characters of passages for each look: the first, then a wider one in case the first finds nothing."""
    wait_for_all: bool = False
    allow_domains: tuple[str, ...] = ()
    block_domains: tuple[str, ...] = ()


Step = Begin | Reason | Search | Read | Refine
