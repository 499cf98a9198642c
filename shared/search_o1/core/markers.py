"""The tags by which a model asks for a search, and how outside text is kept from imitating them."""

import re
from dataclasses import dataclass
from functools import cached_property

FINAL_INFORMATION = "**Final Information**"
NOTHING_FOUND = "No helpful information found."
THINK, END_THINK = "<think>", "</think>"


@dataclass(frozen=True)
class Tags:
    open: str
    close: str

    def around(self, text: str) -> str:
        return f"{self.open}{text}{self.close}"


QUERY = Tags("<|begin_search_query|>", "<|end_search_query|>")
RESULT = Tags("<|begin_search_result|>", "<|end_search_result|>")
URL = Tags("<|begin_url|>", "<|end_url|>")
FULL_PAGE = Tags("<|begin_full_page|>", "<|end_full_page|>")
BOX = Tags("\\boxed{", "}")
ANSWER = Tags("<answer>", "</answer>")
PYTHON = Tags("```python\n", "\n```")
JSON = Tags("```json\n", "\n```")


@dataclass(frozen=True)
class Markers:
    asks: tuple[Tags, ...]
    """What the model may write. The first is a search."""
    replies: tuple[Tags, ...]
    """What only the system may write, one for each ask."""
    answer: Tags = BOX

    @cached_property
    def tags(self) -> tuple[str, ...]:
        return tuple(tag for pair in self.asks + self.replies for tag in (pair.open, pair.close))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Finds any tag, as models misspell it too. The group that matched gives its place in `tags`."""
        return re.compile("|".join(f"({_misspellings(tag)})" for tag in self.tags) or "(?!)", re.IGNORECASE)


def _misspellings(tag: str) -> str:
    return _in_brackets(_loosely(tag)) if tag.startswith("<|") else re.escape(tag)


def _loosely(tag: str) -> str:
    return tag.strip("<|>").replace("_", r"\\?[_▁ -]?")


def _in_brackets(name: str) -> str:
    """With bars that are missing, doubled, full-width or escaped for Markdown."""
    bar = r"(?:\\?[|｜])"
    return rf"(?:</?{bar}{{0,2}}|‹?{bar}) ?{name} ?(?:{bar}{{1,2}}>?|>)"


MARKER_SETS = {
    "search-o1": Markers((QUERY,), (RESULT,)),
    "search-r1": Markers((Tags("<search>", "</search>"),), (Tags("<information>", "</information>"),), ANSWER),
    "r1-searcher": Markers(
        (Tags("<|begin_of_query|>", "<|end_of_query|>"),),
        (Tags("<|begin_of_documents|>", "<|end_of_documents|>"),),
        ANSWER,
    ),
    "ragent": Markers((QUERY, URL), (RESULT, FULL_PAGE)),
    "none": Markers((), ()),
}


def trained_markers(model: str) -> str:
    """The marker set that a checkpoint was trained with, going by its name."""
    name = re.sub("[^a-z0-9]", "", model.lower())
    return "search-r1" if "searchr1" in name else "r1-searcher" if re.search("r1searcher|ragrl", name) else "search-o1"


_MARKER_NAMES = sorted({_loosely(tag) for markers in MARKER_SETS.values() for tag in markers.tags if "|" in tag})
_CONTROL_NAMES = (
    "think|search|information|answer|tool_call|tool_response"
    "|s|bos|eos|sop|eop|SYS|(?:start|end)_of_[a-z]+|seed:[a-z_]+|(?:SPECIAL|extra_id)_[0-9]+"
)
_IMITATIONS = (
    _in_brackets(f"({'|'.join(_MARKER_NAMES)})"),
    r"</?[|｜]+ ?([\w▁ :/-]{1,40}?) ?[|｜]*>",
    r"<(\w{1,40})[|｜]+>",
    rf"<(/?(?:{_CONTROL_NAMES}))>",
    r"\[(/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS|[gs]MASK))\]",
    r"\[\|(\w{1,40})\|\]",
    r"◁(/?\w{1,40})▷",
    r"[\[\]](~!?b|e~)[\[\]]",
)
_CONTROL = re.compile(rf"(?=[<‹\\|｜\[\]◁])(?:{'|'.join(_IMITATIONS)})", re.IGNORECASE)  # the lookahead is for speed


def defuse(text: str) -> str:
    """Keep markers, think tags and chat control tokens readable, but make them plain text: <|x|> becomes ‹x›."""  # noqa: RUF002
    plain = _CONTROL.sub(lambda match: f"‹{match[match.lastindex or 0]}›", text)
    return plain.replace("Final Information", "Final information")
