"""The pages, and a scripted model that is right only if the evidence reaches it."""

import html
import random
import re
from dataclasses import dataclass
from typing import Protocol

from benchmarks.questions import Question, sentences, squash
from search_o1.core.markers import FINAL_INFORMATION, NOTHING_FOUND, QUERY

REASONING_CHARS, ANALYSIS_CHARS = 1_400, 2_200
VOCABULARY = """perhaps wait likely weigh known missing source claim check detail earlier later because unless
compare recall doubt confirm step fact name date place suggests otherwise therefore still next both neither""".split()  # noqa: SIM905
MENU = "".join(f'<li><a class="menu-item nav-link" href="/topic/{n}">Topic {n}</a></li>' for n in range(200))
FOOTER = "".join(f'<div class="col"><span><a href="/more/{n}">More {n}</a></span></div>' for n in range(600))
JAVASCRIPT = "window.settings.push({flag: true, name: 'widget'});" * 1_600


@dataclass(frozen=True)
class Page:
    title: str
    snippet: str
    paragraphs: list[str]
    delay_s: float = 0
    status: int = 200
    furnished: bool = False
    """With the menus and scripts that make a real page 150 KB."""

    def html(self) -> str:
        title, body = html.escape(self.title), "".join(f"<p>{html.escape(p)}</p>\n" for p in self.paragraphs)
        script, menu, footer = (JAVASCRIPT, MENU, FOOTER) if self.furnished else ("", "", "")
        return (
            f'<!doctype html><html><head><meta charset="utf-8"><title>{title}</title><script>{script}</script>'
            f"</head><body><nav><ul>{menu}</ul></nav><main><article><h1>{title}</h1>{body}</article></main>"
            f"<footer>{footer}</footer></body></html>"
        )


class Script(Protocol):
    @property
    def search_delay_s(self) -> float: ...

    def results(self, query: str) -> list[Page]: ...

    def reply(self, prompt: str) -> str: ...


class Lifelike:
    """Thinks at a real model's length, and asks each question's own sub-questions of a slow, noisy web."""

    search_delay_s = 0.5

    def __init__(self, pool: list[Question], count: int, seed: int) -> None:
        """The first `count` questions are asked. All of them lend paragraphs to the pages."""
        self._seed, self._questions = seed, pool[:count]
        self._hops = {hop.query: hop for question in self._questions for hop in question.hops}
        self._near = {hop.query: question.distractors for question in self._questions for hop in question.hops}
        self._far = [paragraph.text for question in pool for paragraph in question.distractors]

    def results(self, query: str) -> list[Page]:
        """Ten pages: one holds the evidence, and the rest hold the question's distractors."""
        asked = squash(query)
        if not (hop := next((hop for known, hop in self._hops.items() if squash(known) == asked), None)):
            return []
        dice, wanted = random.Random(f"{self._seed}{hop.query}"), _words(hop.query)
        gold_rank, pages = dice.choices(range(6), [50, 20, 12, 8, 6, 4])[0], []
        for rank in range(10):
            near = dice.choice(self._near[hop.query])
            key = hop.source if rank == gold_rank else near
            paragraphs = dice.sample(self._far, dice.randint(10, 60))
            paragraphs.insert(0 if dice.random() < 0.6 else dice.randrange(len(paragraphs)), key.text)
            snippet = max(sentences(key.text), key=lambda s: len(_words(s) & wanted))[:160]
            fate = 1.0 if rank == gold_rank else dice.random()
            delay_s = 40.0 if fate < 0.02 else dice.lognormvariate(-0.5, 0.8)
            pages.append(Page(key.title, snippet, paragraphs, delay_s, 403 if 0.02 <= fate < 0.14 else 200, True))
        return pages

    def reply(self, prompt: str) -> str:
        reply = self._read(prompt) if "Final Information" in prompt else self._reason(prompt)
        begun = prompt[prompt.rfind(reply[:60]) :] if reply[:60] in prompt else ""
        return reply.removeprefix(begun)

    def _read(self, prompt: str) -> str:
        query = max(self._hops, key=lambda q: (prompt.rfind(q) + len(q) if q in prompt else -1, len(q)))
        hop = self._hops[query]
        found = hop.source.text if hop.evidence in squash(prompt) else NOTHING_FOUND
        if prompt.rstrip().endswith(FINAL_INFORMATION):
            return found
        return f"{_musing(ANALYSIS_CHARS, 'reading ' + query)}{FINAL_INFORMATION}\n\n{found}"

    def _reason(self, prompt: str) -> str:
        question = max((q for q in self._questions if q.text in prompt), key=lambda q: len(q.text), default=None)
        if question is None:
            return "\\boxed{unknown}"
        chain = prompt[prompt.index(question.text) + len(question.text) :]
        flat = squash(chain)
        hop = next((h for h in question.hops if squash(h.query + QUERY.close) not in flat), None)
        answer = question.answer if all(h.evidence in flat for h in question.hops) else "unknown"
        if chain.rstrip().endswith("\\boxed{"):
            return answer + "}"
        if hop and chain.rstrip().endswith(QUERY.open):
            return hop.query + QUERY.close
        ending = f"{QUERY.open}{hop.query}{QUERY.close}" if hop else f"\\boxed{{{answer}}}"
        return _musing(REASONING_CHARS, question.text + ending) + ending


class Instant:
    """Two searches a job, each with ten small pages of its own, and no waiting. It leaves the CPU to the stack."""

    search_delay_s = 0.0

    @staticmethod
    def question(number: int) -> Question:
        return Question(f"Where was the founder of Firm{number} born?", f"Town{number}", [], [])

    def results(self, query: str) -> list[Page]:
        subject = query.split()[-1]
        pages = []
        for rank in range(10):
            lead = f"Little is known of {subject} here." if rank else _fact(subject)
            asides = [f"Note {n} of page {rank} is about something else entirely." for n in range(8)]
            pages.append(Page(f"{subject}, page {rank}", f"All about {subject}.", [lead, *asides]))
        return pages

    def reply(self, prompt: str) -> str:
        if not (subjects := re.findall(r"(?:Firm|Person|Town)\d+", prompt)):
            return "\\boxed{unknown}"
        subject = subjects[-1]
        if "Final Information" in prompt:
            found = _fact(subject) if _fact(subject) in prompt else NOTHING_FOUND
            return f"Let me look through the pages.\n{FINAL_INFORMATION}\n{found}"
        if subject.startswith("Town"):
            return f"That settles it. \\boxed{{{subject}}}"
        return f"I need to look this up. {QUERY.around(f'history of {subject}')}"


def _fact(subject: str) -> str:
    if subject.startswith("Firm"):
        return f"{subject} was founded by {subject.replace('Firm', 'Person')}."
    return f"{subject} was born in {subject.replace('Person', 'Town')}."


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _musing(chars: int, topic: str) -> str:
    """Thinking that never repeats, and is the same each time for one topic."""
    dice = random.Random(topic)
    return "".join(" ".join(dice.choices(VOCABULARY, k=16))[:75] + ".\n\n" for _ in range(chars // 78))
