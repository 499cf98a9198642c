"""The inverted index, and BM25 over it.

An index is a set of segments. Each upload adds its own, and small ones are merged, so a search meets a few dozen
however the files arrived. A segment's postings are stored in blocks by term hash: a search reads one block a term.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from search_o1.collections.chunks import Chunk
from search_o1.core.terms import terms

Records = NDArray[np.void]

ENTRY = np.dtype([("document", "<u4"), ("number", "<u4"), ("length", "<u2")])
"""One passage of a segment. A length of 0 marks it as deleted."""
POSTING = np.dtype([("term", "<u4"), ("entry", "<u2"), ("count", "<u2")])

K1, B = 1.2, 0.75
BLOCK = 256
"""Postings in an average block."""
FULL = 4**9
"""The size from which a segment is left alone. It bounds the memory that a merge takes."""
ENTRY_SIZE = 16
"""What an entry adds to a segment's size: enough that a merge of four never overflows a posting's 16-bit `entry`."""


@dataclass(frozen=True)
class Segment:
    entries: Records
    postings: Records

    @classmethod
    def unpack(cls, entries: bytes, blocks: Iterable[bytes]) -> "Segment":
        return cls(np.frombuffer(entries, ENTRY), np.frombuffer(b"".join(blocks), POSTING))

    @property
    def size(self) -> int:
        return len(self.postings) + ENTRY_SIZE * len(self.entries)

    def blocks(self) -> list[bytes]:
        """A term's postings are all in block `hash % len(blocks)`."""
        count = len(self.postings) // BLOCK + 1
        homes = self.postings["term"] % count
        # By term within a block, which makes picking out a term's postings several times quicker.
        packed = self.postings.take((homes.astype(np.uint64) << 32 | self.postings["term"]).argsort()).tobytes()
        ends = (np.bincount(homes, minlength=count).cumsum() * POSTING.itemsize).tolist()
        return [packed[start:end] for start, end in zip([0, *ends], ends, strict=False)]


@dataclass(frozen=True)
class Batch:
    chunks: list[Chunk]
    segment: Segment
    """Its entries name document 0 until the document has an id."""


def hashes(text: str) -> Counter[int]:
    return Counter(map(crc32, map(str.encode, terms(text))))


def batches(chunks: Iterable[Chunk]) -> Iterator[Batch]:
    """Index one document's chunks, a full segment at a time."""
    rest = iter(chunks)
    while (batch := _fill(rest)).chunks:
        yield batch


def _fill(rest: Iterator[Chunk]) -> Batch:
    chunks, entries, widths = [], [], []
    hashed: list[int] = []
    counts: list[int] = []
    for chunk in rest:
        found = hashes(f"{chunk.title}\n{chunk.text}")
        chunks.append(chunk)
        entries.append((0, chunk.number, max(found.total(), 1)))
        widths.append(len(found))
        hashed += found
        counts += found.values()
        if len(hashed) + ENTRY_SIZE * len(entries) >= FULL:
            break
    postings = np.empty(len(hashed), POSTING)
    postings["term"], postings["count"] = hashed, counts
    postings["entry"] = np.repeat(np.arange(len(entries)), widths)
    return Batch(chunks, Segment(np.array(entries, ENTRY), postings))


def merge(segments: Iterable[Segment]) -> Segment:
    """One segment with all that is not deleted."""
    entries: list[Records] = []
    postings = []
    for segment in segments:
        live = segment.entries["length"] > 0
        moved = live.cumsum() - 1 + sum(map(len, entries))
        kept = segment.postings.compress(live[segment.postings["entry"]])
        kept["entry"] = moved[kept["entry"]]
        entries.append(segment.entries[live])
        postings.append(kept)
    return Segment(np.concatenate(entries), np.concatenate(postings))


def due_for_merge(sizes: Mapping[int, int]) -> list[int]:
    """Four segments of about one size, if there are any, so each posting is rewritten only a few times."""
    tiers = defaultdict(list)
    for key, size in sizes.items():
        if size < FULL:
            tiers[(size.bit_length() + 1) // 2].append(key)
    return next((tier[:4] for tier in tiers.values() if len(tier) >= 4), [])


def rank(segments: Sequence[Segment], query: Mapping[int, int], top_k: int) -> list[tuple[int, int]]:
    """The best (document, number) pairs by BM25. The segments need hold only the blocks of the query's terms."""
    passages = sum(np.count_nonzero(segment.entries["length"]) for segment in segments)
    if not passages or not query:
        return []
    mean_length = sum(int(segment.entries["length"].sum()) for segment in segments) / passages
    wanted = np.array(sorted(query), np.uint32)
    matches = [_matches(segment, wanted) for segment in segments]
    holders = np.sum([np.bincount(found["term"], minlength=len(wanted)) for found in matches], axis=0)
    weights = np.log1p((passages - holders + 0.5) / (holders + 0.5)) * [query[term] for term in sorted(query)]

    best: list[tuple[float, int, int]] = []
    for segment, found in zip(segments, matches, strict=True):
        damping = K1 * (1 - B + B * segment.entries["length"] / mean_length)
        gains = weights.take(found["term"]) * found["count"] / (found["count"] + damping.take(found["entry"]))
        # Rounded, so that equal passages tie whichever order their terms were summed in.
        scores = np.bincount(found["entry"], gains).round(9)
        leaders = np.flatnonzero(scores)
        leaders = leaders[scores[leaders] >= np.sort(scores[leaders])[-top_k:][:1]]
        entries = segment.entries.take(leaders)
        rows = zip((-scores[leaders]).tolist(), entries["document"].tolist(), entries["number"].tolist(), strict=True)
        best = sorted([*best, *rows])[:top_k]
    return [(document, number) for _, document, number in best]


def _matches(segment: Segment, wanted: NDArray[np.uint32]) -> Records:
    """The live postings of the wanted terms, with each hash replaced by its position in `wanted`."""
    postings = segment.postings
    positions = wanted.searchsorted(postings["term"])
    keep = wanted.take(positions, mode="clip") == postings["term"]
    keep &= segment.entries["length"].take(postings["entry"]) > 0
    found = postings.compress(keep)
    found["term"] = positions[keep]
    return found
