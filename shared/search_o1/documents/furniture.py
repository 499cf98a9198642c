"""Tells a web page's furniture, such as menus, footers and share buttons, from what it has to say."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from selectolax.lexbor import LexborNode

_TAGS = frozenset(["nav", "footer", "aside", "dialog"])
_NAMES = re.compile(
    r"\b(?:(?P<unseen>editsection|noprint|sr only|screen reader|visually ?hidden)"
    r"|(?P<sure>nav|navbar|navbox|breadcrumbs?|footer|contentinfo|disqus|relatedposts|ads?|advert"
    r"|advertisement|newsletter|modal|popup|dialog|carousel|author (bio|box)|outbrain|taboola|slideshow|pagination)"
    r"|(?P<aside>aside|sidebar|complementary)|(?P<comments>comments?|commentlist)"
    # These also name subjects, as in `market-share` or a restaurant's `menu`.
    r"|(?P<doubtful>navigation|menu|toolbar|toc|share|sharing|social|related|recommended|popular|trending|promo"
    r"|sponsored|subscribe|signup|login|cookies?|consent|playlist|ticker|tags|skip))\b"
)
_CELLS = frozenset(["table", "thead", "tbody", "tr", "th", "td", "dt", "dd"])
_INLINE = frozenset(["span", "a", "b", "i", "em", "strong", "code", "kbd", "abbr", "mark", "data", "time", "small"])
_FACTS = re.compile(r"info ?box|fact ?box|footnote|admonition|callout", re.I)
_HIDDEN = re.compile(r"display:\s*none|visibility:\s*hidden", re.I)
_UNFOLDS = re.compile(r"tab-?pane|accordion|collaps|answer", re.I)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-_]+")


class Furniture:
    """Names mislead, as in `has-sidebar`, so what wraps the main text is never furniture."""

    def __init__(self, body: LexborNode, guess: bool) -> None:
        """Without `guess`, only what is hidden or declared to be navigation counts."""
        self._body, self._guess = body, guess
        self._wrappers: set[int] = set()
        for node in body.css("main, [role=main], [itemprop=articleBody]") + body.css("h1")[:1]:
            self._wrappers.update(outer.mem_id for outer in _outwards(node))

    def holds(self, node: LexborNode, tag: str) -> bool:
        attributes = node.attributes
        if (not attributes and tag not in _TAGS) or node.mem_id in self._wrappers:
            return False
        names = f"{tag if tag in _TAGS else ''} {attributes.get('class', '')} {attributes.get('role', '')}"
        # The id of a heading or section spells out its subject, which may well be cookies.
        if tag in ("div", "ul", "ol", "form", "table") and "section" not in names:
            names += f" {attributes.get('id', '')}"
        folded = "hidden" in attributes or _HIDDEN.search(attributes.get("style") or "")
        hidden = folded and not (attributes.get("hidden") == "until-found" or _UNFOLDS.search(names))
        if self._guess:
            signs = _signs(names)
            suspect = hidden or "unseen" in signs or (signs and _acts_like_furniture(node, tag, signs))
        else:
            signs, suspect = frozenset(), hidden or tag == "nav" or attributes.get("role") == "navigation"
        if not suspect or _FACTS.search(names):
            return False
        if tag == "aside" and node.css_first("[class*=infobox], th + td, dt + dd"):
            return False
        # Readers' comments can outweigh the article.
        return ("comments" in signs and not node.css_first("h1")) or _paragraph_chars(node) <= self._half

    @cached_property
    def _half(self) -> int:
        return _paragraph_chars(self._body) // 2


@lru_cache(4096)
def _signs(names: str) -> frozenset[str | None]:
    return frozenset(name.lastgroup for name in _NAMES.finditer(_WORD_BREAK.sub(" ", names).lower()))


def _acts_like_furniture(node: LexborNode, tag: str, signs: frozenset[str | None]) -> bool:
    """A name alone never makes a hole in a sentence or a table."""
    if tag in _CELLS:
        return tag == "table" and "sure" in signs
    parent = node.parent
    if tag in _INLINE and parent and (parent.tag in ("p", "td", "th") or parent.text(deep=False, strip=True)):
        return False
    if signs & {"sure", "comments"}:
        return True
    if "aside" in signs and not any(outer.tag in ("main", "article") for outer in _outwards(node)):
        return True
    # Furniture is there to be clicked: it is a form, a list of teasers, or largely links.
    if node.css_first("form, input, button, a img, a h2, a h3, a h4"):
        return True
    return 4 * sum(len(link.text(strip=True)) for link in node.css("a")) >= len(node.text(strip=True))


def _outwards(node: LexborNode | None) -> Iterator[LexborNode]:
    while node is not None:
        yield node
        node = node.parent


def _paragraph_chars(node: LexborNode) -> int:
    return sum(len(paragraph.text()) for paragraph in node.css("p"))
