"""Tells a web page's furniture, such as menus, footers and share buttons, from what it has to say."""

import re
from functools import cached_property, lru_cache

from selectolax.lexbor import LexborNode

_TAGS = frozenset(["nav", "footer", "aside", "dialog"])
_NAMES = re.compile(
    r"\b(nav|navbar|navbox|navigation|menu|breadcrumbs?|footer|sidebar|complementary|contentinfo|toolbar|toc"
    r"|comments?|commentlist|disqus|share|sharing|social|related|relatedposts|recommended|popular|trending"
    r"|promo|ads?|advert|advertisement|sponsored|newsletter|subscribe|signup|login|cookies?|consent|modal|popup|dialog"
    r"|carousel|author (bio|box)|outbrain|taboola|slideshow|playlist|ticker|pagination|tags"
    r"|editsection|noprint|sr only|screen reader|visually ?hidden|skip)\b"
)
_FACTS = re.compile(r"info ?box|fact ?box|footnote", re.I)
_HIDDEN = re.compile(r"display:\s*none|visibility:\s*hidden", re.I)
_UNFOLDS = re.compile(r"tab-?pane|accordion|collaps|answer", re.I)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[-_]+")


class Furniture:
    """Names mislead, as in `has-sidebar`, so what wraps the main text is never furniture."""

    def __init__(self, body: LexborNode) -> None:
        self._body = body
        self._wrappers: set[int] = set()
        node: LexborNode | None
        for node in body.css("main, [role=main], [itemprop=articleBody]") + body.css("h1")[:1]:
            while node is not None and node.mem_id not in self._wrappers:
                self._wrappers.add(node.mem_id)
                node = node.parent

    def holds(self, node: LexborNode, tag: str) -> bool:
        attributes = node.attributes
        if not attributes and tag not in _TAGS:
            return False
        names = f"{attributes.get('class', '')} {attributes.get('role', '')}"
        # The id of a heading or section spells out its subject, which may well be cookies.
        if tag in ("div", "ul", "ol", "form", "table") and "section" not in names:
            names += f" {attributes.get('id', '')}"
        hidden = "hidden" in attributes or _HIDDEN.search(attributes.get("style") or "")
        unfolds = hidden and (attributes.get("hidden") == "until-found" or _UNFOLDS.search(names))
        if not ((hidden and not unfolds) or tag in _TAGS or _sounds_like_furniture(names)):
            return False
        if node.mem_id in self._wrappers or _FACTS.search(names):
            return False
        if tag == "aside" and node.css_first("[class*=infobox], th + td, dt + dd"):
            return False
        # Readers' comments can outweigh the article.
        return ("comment" in names.lower() and not node.css_first("h1")) or _paragraph_chars(node) <= self._half

    @cached_property
    def _half(self) -> int:
        return _paragraph_chars(self._body) // 2


@lru_cache(4096)
def _sounds_like_furniture(names: str) -> bool:
    return bool(_NAMES.search(_WORD_BREAK.sub(" ", names).lower()))


def _paragraph_chars(node: LexborNode) -> int:
    return sum(len(paragraph.text()) for paragraph in node.css("p"))
