"""Which parts of a search's pages the reader is shown."""

import re
from collections.abc import Iterable, Sequence

from search_o1.core.relevance import MIN_PIECE_CHARS, Piece, rank_pieces
from search_o1.core.sources import Page, Passage
from search_o1.core.steps import Read
from search_o1.core.terms import sentences, words

Look = tuple[Passage, ...]

WINDOW_CHARS = 3_000
WINDOW_MIN_F1 = 0.2

# What the prompt spends on a page besides its title, and between two passages.
HEADING_CHARS = 15
GAP_CHARS = 3

SNIPPETS_SHARE = 0.75
PAGE_SHARE = 0.85
MIN_PIECES = 8
MISS_CHARS = 30_000
"""What it costs, in prompt characters, to leave the answer out of a look: a wider look and another reply."""

_FOOTNOTE = re.compile(r"\[\w{1,3}\]")
_SIGN = re.compile(r"[$€£¥%<>≤≥=+#]|(?<!\w)[-−](?=\d)")


def select(pages: Sequence[Page], step: Read) -> tuple[Look, ...]:
    """The passages for each look. There is always a first look, though it may be empty."""
    match step.selection:
        case "ranked":
            return _ranked(pages, step)
        case "window":
            return (_present(part for page in pages for part in (_snippet(page), _window(page))),)
        case "lead":
            chars = step.budgets[0]
            return (_present(_slice(page, 0, chars) if page.text else _snippet(page, chars) for page in pages),)


def _ranked(pages: Sequence[Page], step: Read) -> tuple[Look, ...]:
    if sum(_heading(page) + len(page.snippet) + len(page.text) + 2 * GAP_CHARS for page in pages) <= step.budgets[0]:
        return (tuple(part for page in pages for part in _passages(page, _snippet(page), [(0, len(page.text))])),)
    pieces = rank_pieces(pages, step.query, step.reasoning)
    # While a wider look is still to come, a piece must be worth its characters.
    worthwhile = pieces[: max(MIN_PIECES, sum(piece.chance * MISS_CHARS >= 1 for piece in pieces))]
    looks: list[Look] = []
    for number, budget in enumerate(step.budgets, 1):
        look = _fill(pages, pieces if number == len(step.budgets) else worthwhile, budget, step.query)
        if _size(look) > _size(looks[-1] if looks else ()):
            looks.append(look)
    return tuple(looks) or ((),)


def _fill(pages: Sequence[Page], pieces: Iterable[Piece], budget: int, query: str) -> Look:
    """The snippets, then the best pieces that fit. Pages come in the order of their best piece."""
    snippets = _snippets(pages, int(budget * SNIPPETS_SHARE))
    room = budget - sum(_heading(page) + _size([s]) for page, s in zip(pages, snippets, strict=True) if s.text)
    total = sum(len(page.text) for page in pages)
    shares = [max(room * PAGE_SHARE, room - (total - len(page.text))) for page in pages]
    chosen: dict[int, list[tuple[int, int]]] = {}
    # The same words are a copy only on a page about the same thing: two products may have the same warranty.
    subjects = [frozenset(words(page.title)).intersection(words(query)) for page in pages]
    seen: set[tuple[frozenset[str], str]] = set()
    for index, start, end, _ in pieces:
        page = pages[index]
        cost = end - start + GAP_CHARS + (0 if index in chosen or snippets[index].text else _heading(page))
        if (
            cost <= min(room, shares[index])
            and (wording := (subjects[index], _wording(page.text[start:end]))) not in seen
        ):
            seen.add(wording)
            chosen.setdefault(index, []).append((start, end))
            room -= cost
            shares[index] -= cost
        if room < MIN_PIECE_CHARS:
            break
    order = dict.fromkeys([*chosen, *range(len(pages))])
    return tuple(part for i in order for part in _passages(pages[i], snippets[i], chosen.get(i, [])))


def _snippets(pages: Sequence[Page], room: int) -> list[Passage]:
    """Every page's snippet, cut to an equal share only if together they overflow the room."""
    if sum(_heading(page) + len(page.snippet) + GAP_CHARS for page in pages if page.snippet) <= room:
        return [_snippet(page) for page in pages]
    return [_snippet(page, max(0, room // len(pages) - _heading(page) - GAP_CHARS)) for page in pages]


def _passages(page: Page, snippet: Passage, spans: list[tuple[int, int]]) -> Look:
    parts = [_slice(page, start, end) for start, end in _merged(spans)]
    said = snippet.text.strip(" .…")
    return _present(parts if any(said in part.text for part in parts) else [snippet, *parts])


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= GAP_CHARS:
            start = merged.pop()[0]
        merged.append((start, end))
    return merged


def _window(page: Page) -> Passage:
    """The paper's rule: the text around the sentence whose words are closest to the snippet's."""
    wanted = set(words(page.snippet))

    def f1(span: tuple[int, int]) -> float:
        held = set(words(page.text[span[0] : span[1]]))
        return 2 * len(wanted & held) / (len(wanted) + len(held) or 1)

    start, end = closest = max(sentences(page.text), key=f1, default=(0, 0))
    if f1(closest) <= WINDOW_MIN_F1:
        return _slice(page, 0, 2 * WINDOW_CHARS)
    return _slice(page, max(0, start - WINDOW_CHARS), end + WINDOW_CHARS)


def _wording(text: str) -> str:
    """The same for a sentence and its mirrors' copies, and different once a word, a number or a sign differs."""
    text = _FOOTNOTE.sub("", text)
    return " ".join([*words(text), *_SIGN.findall(text)])


def _snippet(page: Page, chars: int | None = None) -> Passage:
    return Passage(page.url, page.title, "snippet", 0, page.snippet[:chars])


def _slice(page: Page, start: int, end: int) -> Passage:
    return Passage(page.url, page.title, "page", start, page.text[start:end])


def _present(passages: Iterable[Passage]) -> Look:
    return tuple(passage for passage in passages if passage.text.strip())


def _heading(page: Page) -> int:
    return len(page.title) + HEADING_CHARS


def _size(passages: Iterable[Passage]) -> int:
    return sum(len(passage.text) + GAP_CHARS for passage in passages)
