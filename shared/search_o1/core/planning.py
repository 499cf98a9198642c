"""The step that a state calls for, with its prompt fitted to the model's context."""

from collections.abc import Sequence
from dataclasses import replace

from search_o1.core import guidance, prompts, sifting
from search_o1.core.markers import defuse
from search_o1.core.models import Message, Model, Sampling
from search_o1.core.sources import Passage
from search_o1.core.state import Lookup, State
from search_o1.core.steps import LOOK_CHARS, Begin, Read, Reason, Refine, Search, Selection, Step
from search_o1.core.text import estimate_tokens, shorten

PAPER_SAMPLING = Sampling(temperature=0.7, top_p=0.8, top_k=20, repetition_penalty=1.05)
PAPER_TOKENS = 32_768
SLICE_TOKENS = 4_096
"""A long turn is written in slices, each committed, so that a crash loses little."""
CHAT_TOKENS = 16_384
CLOSING_TOKENS = 512
RAG_CHARS = 12_000
OPENED_PAGE_CHARS = 8_000


def next_step(state: State) -> Step:
    request, lookup = state.request, state.lookup
    if state.next_model:
        return Begin(state.next_model)
    if lookup is None:
        return _reason(state)
    domains = request.allow_domains, request.block_domains
    if lookup.hits is None:
        return Search(lookup.query, request.limits.top_k, request.collection, request.searches_web, *domains)
    if lookup.looks is None:
        selection, budgets = _selection(state)
        reasoning = f"{shorten(request.question, 1_000)}\n{reasoning_so_far(state)}"
        everything = state.paper or request.method == "ragent"
        query, hits = lookup.query, lookup.hits
        if state.follows_lead:
            query, hits = sifting.with_verbs(query), sifting.linked(hits, request.question, state.evidence[0])
        elif state.guided:
            query, hits = sifting.with_verbs(query), sifting.few(hits, query, request.method)
        return Read(query, hits, reasoning, selection, budgets, everything, *domains)
    return _refine(state, lookup)


def is_trimmed(state: State, step: Step) -> bool:
    """Whether the step's prompt had to leave something out."""
    if isinstance(step, Refine) and state.lookup and state.lookup.looks:
        return current_look(state) != state.lookup.looks[0]
    if isinstance(step, Reason):
        lost_pages = state.request.method == "rag" and documents(state) != state.shown[0]
        return lost_pages or not (state.concluding or all(message in step.messages for message in state.chain))
    return False


def _selection(state: State) -> tuple[Selection, tuple[int, ...]]:
    if state.request.method == "ragent":
        return "lead", (OPENED_PAGE_CHARS,)
    if state.paper:
        return "window", ()
    if state.request.method == "rag":
        return "ranked", (guidance.RAG_CHARS if state.guided else RAG_CHARS,)
    return "ranked", guidance.LOOK_CHARS if state.guided else LOOK_CHARS


def _reason(state: State) -> Reason:
    model, markers, context = state.setup.model, state.markers, _context(state)
    head = _head(state, documents(state))
    earlier = () if state.concluding else state.chain
    chain = [*earlier, *[Message("assistant", state.turn)] * bool(state.turn)]
    messages = (*head, *_fit_chain(chain, _prompt_room(context) - size(head)))
    if not model.continues:
        wanted = CHAT_TOKENS
    elif state.guided:
        wanted = guidance.TURN_TOKENS
    else:
        wanted = CLOSING_TOKENS if state.closing and state.answer_form == markers.answer else SLICE_TOKENS
    if not state.closing:
        wanted = min(wanted, state.request.limits.tokens - state.tokens)
    stop, max_tokens = tuple(tags.close for tags in markers.asks), _cap(wanted, messages, context)
    return Reason(model.name, messages, _sampling(state, model), max_tokens, stop, not state.guided, markers)


def _head(state: State, pages: Sequence[Passage]) -> list[Message]:
    instruction = prompts.instruction(state.request, state.markers, state.setup.today)
    if not state.guided:
        return [Message("user", f"{instruction}\n\n{prompts.question(state.request, pages)}")]
    question = prompts.question(state.request, ())
    if state.concluding:
        return guidance.reading(guidance.pages(pages) or "\n".join(state.evidence), question)
    examples = guidance.examples(state.request.question, state.markers, with_pages=state.request.method == "rag")
    asked = f"{guidance.pages(pages)}\n\n{question}".lstrip()
    return [Message("system", instruction), *examples, Message("user", asked)]


def _refine(state: State, lookup: Lookup) -> Refine:
    model, cap = state.setup.reader, state.setup.reader_thinking
    messages = _reading(state, lookup.query, current_look(state))
    if state.guided:
        messages += (Message("assistant", guidance.POINTER),) * model.continues
        return Refine(model.name, messages, _sampling(state, model), guidance.READER_TOKENS, thinking=False)
    wanted = PAPER_TOKENS if state.paper else cap or (SLICE_TOKENS if model.continues else CHAT_TOKENS)
    if lookup.draft is not None:
        draft = Message("assistant", shorten(lookup.draft, _reader_context(state) // 3))
        messages += (draft,) if model.continues else (draft, Message("result", prompts.CONCLUDE_NOW))
        wanted = 2 * CLOSING_TOKENS if model.continues else CHAT_TOKENS
    max_tokens = _cap(wanted, messages, _reader_context(state))
    return Refine(model.name, messages, _sampling(state, model), max_tokens, thinking=cap != 0)


def current_look(state: State) -> tuple[Passage, ...]:
    """The passages that the reader is shown now."""
    assert state.lookup and state.lookup.looks
    room = _prompt_room(_reader_context(state)) - size(_reading(state, state.lookup.query, ()))
    return _fit_passages(state.lookup.looks[0], room)


def documents(state: State) -> tuple[Passage, ...]:
    """The passages that `rag` puts in the reasoner's prompt."""
    if state.request.method != "rag" or not state.shown:
        return ()
    return _fit_passages(state.shown[0], _prompt_room(_context(state)) - size(_head(state, ())) - 50)


def reasoning_so_far(state: State) -> str:
    """The paper's digest of the chain: its first line, its last few, and every line that holds a search or a result."""
    lines = [
        line
        for message in state.chain
        for line in (message.text.splitlines() if message.role == "assistant" else [" ".join(message.text.split())])
        if line.strip()
    ]
    last = len(lines) - (4 if state.paper else 3)
    kept = [line for n, line in enumerate(lines) if n == 0 or n >= last or state.markers.pattern.search(line)]
    # The tags themselves would cost tokens, and invite the reader to use them.
    kept = [state.markers.pattern.sub(" ", line).strip() for line in kept]
    digest = "\n".join(kept if state.paper else (shorten(line, 300) for line in kept))
    return defuse(shorten(digest, min(_reader_context(state) // 2, 20_000 if state.paper else 1_500)))


def _reading(state: State, query: str, passages: Sequence[Passage]) -> tuple[Message, ...]:
    if state.guided:
        query = state.request.question.strip() if state.follows_lead else query
        return tuple(guidance.reading(guidance.pages(passages), f"Question: {defuse(query)}"))
    asked = shorten(state.request.question, min(2_000, _reader_context(state) // 4))
    return (Message("user", prompts.reading(asked, reasoning_so_far(state), query, passages)),)


def _sampling(state: State, model: Model) -> Sampling:
    chosen = PAPER_SAMPLING if state.paper else guidance.SAMPLING if state.guided else model.sampling
    return replace(chosen, seed=state.request.seed)


def _context(state: State) -> int:
    return state.context_cap or state.setup.model.context_tokens


def _reader_context(state: State) -> int:
    return state.reader_context_cap or state.setup.reader.context_tokens


def _prompt_room(context: int) -> int:
    return context - min(SLICE_TOKENS, context // 4)


def size(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(message.text) for message in messages)


def _cap(wanted: int, messages: Sequence[Message], context: int) -> int:
    return max(1, min(wanted, max(context - size(messages), CLOSING_TOKENS // 2)))


def _fit_passages(passages: Sequence[Passage], room: int) -> tuple[Passage, ...]:
    """As many as fit, from the first; always at least the start of one."""
    kept: list[Passage] = []
    for passage in passages:
        room -= estimate_tokens(passage.text + (passage.title if not kept or kept[-1].url != passage.url else "")) + 3
        if room < 0:
            tokens = estimate_tokens(passage.text)
            chars = max(len(passage.text) * (tokens + room) // tokens, 0 if kept else 200)
            return (*kept, *[replace(passage, text=passage.text[:chars])] * (chars >= 200))
        kept.append(passage)
    return tuple(kept)


def _fit_chain(chain: list[Message], room: int) -> list[Message]:
    """Make room by shortening the oldest thinking first, and results only as a last resort."""
    excess = size(chain) - room
    for n in sorted(range(len(chain)), key=lambda n: chain[n].role == "result"):
        if excess <= 0:
            break
        text, tokens = chain[n].text, estimate_tokens(chain[n].text)
        chain[n] = replace(chain[n], text=shorten(text, max(300, len(text) * (tokens - excess) // tokens)))
        excess -= tokens - estimate_tokens(chain[n].text)
    return chain
