"""What a model's name says about it."""

import re
from dataclasses import dataclass

from search_o1.core.models import Sampling


@dataclass(frozen=True)
class Family:
    pattern: str
    sampling: Sampling
    """From the makers' model cards: temperature, top_p, top_k, repetition penalty."""
    thinks: bool = False


# The first match wins, so a fine-tune stands before the model that it is named after.
FAMILIES = (
    Family(r"deepseek.?r1|r1.?distill", Sampling(0.6, 0.95), thinks=True),
    Family(r"qwq.*preview", Sampling(0.7, 0.8, 20, 1.05)),
    Family(r"qwq", Sampling(0.6, 0.95, 40, 1.0), thinks=True),
    Family(r"qwen3\.\d", Sampling(1.0, 0.95, 20, 1.0), thinks=True),
    Family(r"qwen3.*instruct", Sampling(0.7, 0.8, 20, 1.0)),
    Family(r"qwen3", Sampling(0.6, 0.95, 20, 1.0), thinks=True),
    Family(r"qwen2", Sampling(0.7, 0.8, 20, 1.05)),
    Family(r"gpt.?oss", Sampling(1.0, 1.0), thinks=True),
    Family(r"llama.?3", Sampling(0.6, 0.9)),
    Family(r"gemma.?3", Sampling(1.0, 0.95, 64)),
    Family(r"smollm2", Sampling(0.2, 0.9)),
    Family(r"", Sampling()),
)

# A letter before the number marks a version or an active size (30B-A3B). `1M` is a context length.
_SIZE = re.compile(r"(?<![a-z0-9.])(?:(\d+)x)?(?:(\d+(?:\.\d+)?)b|(\d{2,3})m)(?![a-z0-9])")


def family(name: str) -> Family:
    return next(family for family in FAMILIES if re.search(family.pattern, name.lower()))


def parameters(name: str) -> int | None:
    if not (size := _SIZE.search(name.lower())):
        return None
    experts, billions, millions = size.groups()
    return int(experts or 1) * round(float(billions) * 1e9 if billions else float(millions) * 1e6)
