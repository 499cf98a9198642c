"""What a sentence asserts, as far as its words show, and whether another text bears that out."""

import re
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, permutations
from string import ascii_lowercase

from search_o1.core.terms import sentences, terms, words

MIN_SHARE = 0.7
"""Of a claim's terms, that its support must hold."""
MIN_PLAIN_SHARE = 0.6
"""The same for its terms that are neither names nor numbers: the right names alone support nothing."""
REACH = 3
"""How many of the terms after it a negation denies, or a word is about."""
MAX_WORD_CHARS = 40

# Talk about the search and its sources, and joining words, which no page is expected to hold.
_FRAME = frozenset(
    terms(
        """according across additionally although analyzed answer approximately article based because cited clearly
        confirmed consistently context currently date details directly document explicitly fact final finding found full
        furthermore helpful here however identified including indicates information key known listed located location
        mentioned meanwhile moreover multiple name note officially originally page place provided query question
        relevant reported result say said search several show since source specifically state summary therefore thus
        verified web wikipedia"""
    )
) | frozenset("的了是在于和与及为其该这那也都就而并被由从对中有之所他她它个")

# The first word of each group stands for the others.
_ALIKE = """born birth birthplace birthday, died death dead dying, wrote written write author, won win winner,
    lost lose, founded founder established, began begun begin start, built build constructed, led lead leader,
    directed director, invented inventor, discovered discovery discoverer, largest biggest, film movie, children child,
    january jan, february feb, march mar, april apr, june jun, july jul, august aug, september sep sept, october oct,
    november nov, december dec, 1 one first, 2 two second, 3 three third, 4 four fourth, 5 five fifth, 6 six sixth,
    7 seven seventh, 8 eight eighth, 9 nine ninth, 10 ten tenth, 11 eleven, 12 twelve, 20 twenty, metre meter m,
    kilometre kilometer km, centimetre centimeter cm, millimetre millimeter mm, feet foot ft, mile mi,
    kilogram kg, pound lb, tonne ton, litre liter, dollar usd, euro eur, bc bce, ad ce"""
_STANDS_FOR = {term: group[0] for group in map(terms, _ALIKE.split(",")) for term in group}

# A word of each group rules out the others.
_EXCLUSIVE = """born died, won lost, largest smallest, highest lowest, longest shortest, oldest youngest, most least,
    first last, began ended, opened closed, increase decrease, rose fell, more less, more fewer, above below,
    over under, higher lower, larger smaller, older younger, earlier later, maximum minimum, isbefore isafter,
    north south, east west, father mother, son daughter, brother sister, husband wife, bought sold, true false,
    import export, bc ad, dollar euro pound yen yuan rupee"""
# These do so only beside the same number, because a page often gives a figure in two units.
_UNITS = """metre kilometre centimetre millimetre feet mile yard inch, gram kilogram mg pound ounce tonne,
    litre ml gallon, minute hour day week month year, celsius fahrenheit kelvin, kb mb gb tb"""
_UNIT_TERMS = frozenset(terms(_UNITS))
_LABELS = " ".join(f"label{label}" for label in (*ascii_lowercase, "ii", "iii", "iv", "vi", "vii", "viii", "ix"))
_RIVALS = frozenset(
    pair
    for group in map(terms, f"{_EXCLUSIVE},{_UNITS},{_LABELS}".split(","))
    for pair in permutations([_STANDS_FOR.get(term, term) for term in group], 2)
)
_UNDOING = ("un", "in", "im", "il", "ir", "non", "dis")

_AMOUNTS = frozenset(terms("hundred thousand million billion trillion")) | frozenset("二两三四五六七八九十百千万亿")
_NEGATIONS = frozenset(words("not no never cannot neither nor none without unclear unknown whether 不 没 未 无 非"))

_SOURCE = re.compile(
    r"""https?://\S+ | \[\w{1,3}\] | ^\W*\d{1,2}[.)]\s
    | \b(?:web\s?)?(?:page|source|document|result|passage)s?\s\#?\d{1,2}\b(?:(?:,?\sand\s|,\s?|[-–])\d{1,2}\b)*
    | \((?:sources?:|see|per|according\sto)\s[^()]*\) | \bsources\s\([^()]*\)
    | \baccording\sto(?:\s[^\s,]+){1,5}?(?:,|$)
    | (?:根据|据)[^，。]{1,20}[，：] | (?:网页|页面|来源|文档)\s?\d{1,2}(?:显示|指出|提到)?""",
    re.IGNORECASE | re.VERBOSE,
)
# These look like a negation or a number, and are neither.
_IDIOM = re.compile(r"\b(?:not only|one of|no\.? ?(?=\d))|不[仅但过同少断久]|非[常洲]|未来|无论", re.IGNORECASE)
_DENIAL = re.compile(r"(?:\bca|\bwo)?n['’]t\b|\b(?:myth|misconception|false|untrue) that\b")
MINUS = r"(?:(?<![^\s(=|*])(?<![\d%] )[-−–]|\bminus )"
_NUMBER = re.compile(rf"({MINUS})?(\d+(?:,\d{{3}}(?!\d))*)((?:\.\d+)*)(?:st|nd|rd|th)?")
_SIGNS = {"$": " dollar ", "€": " euro ", "£": " pound ", "¥": " yen ", "₹": " rupee ", "++": "plusplus", "#": "sharp"}
_SIGNS |= {"°C": " celsius ", "°F": " fahrenheit "}
_SIGN = re.compile(r"[$€£¥₹](?= ?\d)|(?<=\d )[€£]|°[CF]\b|(?<=\b[A-Za-z])(?:\+\+|#)(?!\w)")
# As in "Vitamin C" and "Charles II". An "I" is a label only after a name.
_LABEL = re.compile(r"(\b[A-Z]\w+ (?=I\b)|(?<=\w) (?!I\b))([A-Z]|III?|I[VX]|VI{1,3})\b(?![-'’]|\.\w)")
_ORDER = re.compile(r"\b(?=(?:before|after)\b)", re.IGNORECASE)
_CLAUSE = re.compile(r"[,;:.!?()\n，。；：]")
_CASED = re.compile(r"[^\W\d_]{2,}")
# Where a capital need not mark a name: in a label such as "Peak Speed:", and on the first word.
_OPENING = re.compile(r"(?:[^:]{1,60}:)?\W*\w*")
_MONTHS_THAT_ARE_WORDS = frozenset({"may", "march"})


@dataclass(frozen=True)
class Statement:
    sentences: tuple[tuple[str, ...], ...]
    sequence: tuple[str, ...]
    words: frozenset[str]
    terms: frozenset[str]
    names: frozenset[str]
    numbers: frozenset[str]
    negated: tuple[tuple[str, ...], ...]
    """The terms that follow each negation."""

    def neighbours(self) -> Iterator[tuple[str, str, str]]:
        """Each term, between the one before and the one after."""
        return zip(("", *self.sequence), self.sequence, (*self.sequence[1:], ""), strict=False)

    def is_specific(self, term: str) -> bool:
        return term in self.names or term in self.numbers or _is_character(term)


def common_words(text: str) -> frozenset[str]:
    """The terms that a text writes in lower case, which a capital on a first word does not turn into names."""
    return _cased_terms(_SOURCE.sub(" ", text), str.islower) - _MONTHS_THAT_ARE_WORDS


def with_signs(text: str) -> str:
    """Spell out the signs that change a word's meaning, and that `words` would drop: -40, $5, C++."""
    return _SIGN.sub(lambda sign: _SIGNS[sign[0]], text)


def parse(text: str, common: Set[str]) -> Statement:
    text = _IDIOM.sub(" ", _DENIAL.sub(" not", _SOURCE.sub(" ", text)))
    parts = [_as_words(text[start:end]) for start, end in sentences(text)]
    text = " ".join(parts)
    in_sentences: list[tuple[str, ...]] = []
    negated: list[tuple[str, ...]] = []
    for part in parts:
        in_sentences.append(())
        for clause in map(words, _CLAUSE.split(part)):
            said = [_term(word[:MAX_WORD_CHARS]) for word in clause]
            in_sentences[-1] += tuple(filter(None, said))
            for at in (at for at, word in enumerate(clause) if word in _NEGATIONS):
                negated.append(tuple(filter(None, said[at:]))[:REACH])
    sequence = sum(in_sentences, ())
    found = frozenset(sequence)
    inner = _cased_terms(_OPENING.sub("", text, count=1), _is_capitalised)
    return Statement(
        sentences=tuple(in_sentences),
        sequence=sequence,
        words=frozenset(words(text)),
        terms=found,
        names=found & (inner | (_cased_terms(text, _is_capitalised) - common)),
        numbers=frozenset(term for term in found if term[0].isdigit() or term in _AMOUNTS),
        negated=tuple(negated),
    )


def support(claim: Statement, quote: Statement, subject: Set[str]) -> float:
    """The share of the claim's terms that the quote holds, or 0 if it does not bear the claim out.

    `subject` holds the terms that the quote may leave unsaid, as "she" does the name in a page's title.
    """
    unsaid = claim.terms - quote.terms
    missing = {term for term in unsaid if not (term in subject and claim.is_specific(term))}
    plain = claim.terms - claim.names - claim.numbers
    borne_out = (
        missing <= plain
        and len(missing) <= (1 - MIN_SHARE) * len(claim.terms)
        and len(missing) <= (1 - MIN_PLAIN_SHARE) * len(plain)
        # With no capitals to mark a name, any two missing characters in a row may be one.
        and not any(missing.issuperset(pair) and _is_character(pair[0]) for pair in pairwise(claim.sequence))
        and not _opposes(claim, quote)
        and not _stitches(claim, quote, subject)
        and not _substitutes(claim, quote)
        and _negations_agree(claim, quote)
    )
    return 1 - len(unsaid) / len(claim.terms) if borne_out else 0


def _opposes(claim: Statement, quote: Statement) -> bool:
    """Whether the quote has a word that rules out one of the claim's, instead of it or next to the same number."""
    pairs, others = set(pairwise(quote.sequence)), quote.terms - claim.terms
    for before, term, after in claim.neighbours():
        for rival in (other for other in others if (term, other) in _RIVALS):
            unit = before in claim.numbers and (before, rival) in pairs and (before, term) not in pairs
            bound = after in claim.numbers and (rival, after) in pairs and (term, after) not in pairs
            if unit or bound or not (term in quote.terms or term in _UNIT_TERMS):
                return True
    ours, theirs = claim.words - quote.words, quote.words - claim.words
    return _undoes(ours, theirs) or _undoes(theirs, ours)


def _undoes(some: Set[str], others: Set[str]) -> bool:
    return any(prefix + word in some for word in others if len(word) > 3 for prefix in _UNDOING)


def _stitches(claim: Statement, quote: Statement, subject: Set[str]) -> bool:
    """Whether the claim joins a word of one sentence to a name or number of another, where the word has its own."""
    for word, term in pairwise(claim.sequence):
        if claim.is_specific(word) or term not in claim.numbers | (claim.names - subject):
            continue
        holders = [sentence for sentence in quote.sentences if word in sentence]
        own = {other for sentence in holders for other in sentence[sentence.index(word) + 1 :][:REACH]}
        alike = quote.numbers if term in claim.numbers else quote.names
        if (own & alike) - claim.terms and not any(term in sentence for sentence in holders):
            return True
    return False


def _substitutes(claim: Statement, quote: Statement) -> bool:
    """Whether the claim puts a name or number where the quote, between the same neighbours, has another."""
    slots = {
        (before, term in quote.numbers, after) for before, term, after in quote.neighbours() if quote.is_specific(term)
    }
    pairs = set(pairwise(quote.sequence))
    return any(
        claim.is_specific(term)
        and (before, term in claim.numbers, after) in slots
        and not {(before, term), (term, after)} & pairs
        for before, term, after in claim.neighbours()
    )


def _negations_agree(claim: Statement, quote: Statement) -> bool:
    denied_by_claim = {term for scope in claim.negated for term in scope}
    denied_by_quote = {term for scope in quote.negated for term in scope}
    return all(denied_by_quote.intersection(scope) if scope else quote.negated for scope in claim.negated) and all(
        denied_by_claim.intersection(scope) for scope in quote.negated if scope and scope[0] in claim.terms
    )


def _as_words(text: str) -> str:
    """Keep what tells two claims apart, but would be lost as punctuation or as a stop word: "before" is `isbefore`."""
    text = _LABEL.sub(_as_label, with_signs(text))
    return _NUMBER.sub(_as_one_word, _ORDER.sub("is", text.replace("non-", "non")))


def _as_label(label: re.Match[str]) -> str:
    """It counts as a name, unless it may be the initial in "John F. Kennedy", which pages often leave out."""
    word = f"label{label[2].lower()}"
    return label[1] + (word if label.string.startswith(". ", label.end()) else word.title())


def _as_one_word(number: re.Match[str]) -> str:
    """5.0 is 5, but 3.10 is not 3.1: it may be a version."""
    whole, fraction = number[2].replace(",", "").lstrip("0") or "0", number[3] if number[3].strip(".0") else ""
    return f" {whole}{fraction.replace('.', 'point')}{'minus' * bool(number[1])} "


def _cased_terms(text: str, wanted: Callable[[str], bool]) -> frozenset[str]:
    chosen = " ".join(filter(wanted, set(_CASED.findall(text))))
    return frozenset(_term(word[:MAX_WORD_CHARS]) for word in words(chosen))


def _is_capitalised(word: str) -> bool:
    return word[0].isupper()


def _is_character(term: str) -> bool:
    """Of Chinese or Japanese."""
    return len(term) == 1 and term >= "\u3040"


@lru_cache(maxsize=20_000)
def _term(word: str) -> str:
    """Empty for a word that asserts nothing."""
    term = "".join(terms(word))
    return "" if term in _FRAME or word in _NEGATIONS else _STANDS_FOR.get(term, term)
