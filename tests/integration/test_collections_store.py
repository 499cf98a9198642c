import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

import pytest
from sqlalchemy import func, select

from search_o1.collections import segments
from search_o1.collections.chunks import Chunk
from search_o1.core.terms import terms
from search_o1.errors import Refusal
from search_o1.store import collection_tables as tables
from search_o1.store import collections as store
from search_o1.store import keys


def put(db, path, *texts, tenant="default", name="notes"):
    upload = store.Upload(path, None, sha256(repr(texts).encode()).hexdigest(), 1)
    chunks = (Chunk(number, f"passage={number + 1}", "", text) for number, text in enumerate(texts))
    return store.put(db, tenant, name, upload, segments.batches(chunks))


def found(db, query, tenant="default", top_k=10):
    return [hit.text for hit in store.search(db, tenant, "notes", query, top_k)]


def rows(db, table):
    with db.connect() as connection:
        return connection.scalar(select(func.count()).select_from(table))


def plain_bm25(texts, query):
    bags = {text: Counter(terms(text)) for text in texts}
    mean = sum(bags[text].total() for text in texts) / len(texts)
    scores = Counter()
    for term in terms(query):
        holders = [text for text in texts if term in bags[text]]
        weight = math.log(1 + (len(texts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for text in set(holders):
            count, length = bags[text][term], bags[text].total()
            scores[text] += weight * count / (count + segments.K1 * (1 - segments.B + segments.B * length / mean))
    return scores


def test_a_hit_names_its_collection_file_and_place(db):
    put(db, "ships/log #1.md", "Nothing here.", "The harbour froze. The Petrel sailed in March. It rained.")
    (hit,) = store.search(db, "default", "notes", "when did the Petrel sail", 5)
    assert hit.url == "collection://notes/ships/log%20%231.md#passage=2"
    assert hit.snippet == "The Petrel sailed in March."
    assert hit.text == "The harbour froze. The Petrel sailed in March. It rained."


@pytest.mark.parametrize("seed", range(3))
def test_any_history_of_changes_ranks_as_plain_bm25_over_what_is_left(db, monkeypatch, seed):
    monkeypatch.setattr(segments, "FULL", 4**5)
    monkeypatch.setattr(segments, "BLOCK", 16)
    chance, live = random.Random(seed), {}

    def words(most):
        return " ".join(f"w{int(chance.paretovariate(0.5))}" for _ in range(chance.randint(1, most)))

    for step in range(120):
        path = f"{chance.randrange(30)}.txt"
        if live and chance.random() < 0.2:
            assert store.delete_document(db, "default", "notes", path) == (live.pop(path, None) is not None)
        else:
            live[path] = [words(20) for _ in range(chance.choice([1, 1, 2, 5, 60]))]
            put(db, path, *live[path])
        if step == 100:
            store.rebuild(db)
        if live and step % 3 == 0:
            texts, query = [text for group in live.values() for text in group], words(4)
            scores = plain_bm25(texts, query)
            best = sorted((scores[text] for text in texts if text in scores), reverse=True)[:10]
            assert [scores[text] for text in found(db, query)] == pytest.approx(best)


def test_many_small_files_make_few_segments(db):
    for number in range(150):
        put(db, f"{number}.txt", f"report {number}")
    assert rows(db, tables.segments) <= 10
    assert found(db, "report 77")[0] == "report 77"


def test_merging_the_most_passages_that_segments_can_hold_loses_none():
    most = segments.FULL // segments.ENTRY_SIZE - 2
    chunks = [Chunk(number, "", "", "needle" if number == most - 1 else "") for number in range(most)]
    (batch,) = segments.batches(chunks)
    assert segments.due_for_merge(dict.fromkeys(range(9), batch.segment.size)) == [0, 1, 2, 3]
    merged = segments.merge([batch.segment] * 4)
    assert segments.rank([merged], segments.hashes("needle"), 9) == [(0, most - 1)] * 4


def test_chinese_is_found_without_spaces(db):
    put(
        db, "zh.txt", "青石镇的图书馆建于一九五二年。", "白鹭湖位于青石镇以北，盛产莲藕。", "镇上的车站每天有三班火车。"
    )
    assert found(db, "白鹭湖出产什么？")[0] == "白鹭湖位于青石镇以北，盛产莲藕。"


@pytest.mark.parametrize("query", ["", "the of", "zebra", "\x00 ' % \ud800"])
def test_a_query_that_matches_nothing_finds_nothing(db, query):
    put(db, "a.txt", "The harbour froze.")
    assert found(db, query) == []


def test_a_tenant_sees_only_its_own(db):
    keys.add(db, "other-key", "other", ["read"])
    put(db, "a.txt", "our secret")
    assert not store.exists(db, "other", "notes")
    with pytest.raises(Refusal, match="notes"):
        found(db, "secret", tenant="other")
    put(db, "a.txt", "their secret", tenant="other")
    assert found(db, "secret", tenant="other") == ["their secret"]
    assert store.delete_collection(db, "other", "notes")
    assert found(db, "secret") == ["our secret"]


def test_an_upload_that_fails_midway_leaves_the_old_version(db):
    def broken():
        yield from segments.batches([Chunk(0, "", "", "new text")])
        raise OSError

    put(db, "a.txt", "old text")
    with pytest.raises(OSError):
        store.put(db, "default", "notes", store.Upload("a.txt", None, "0", 1), broken())
    assert found(db, "text") == ["old text"]


def test_a_search_during_replacements_sees_one_whole_version(db):
    def replace(version):
        put(db, "a.txt", *[f"edition {version}"] * 3)

    replace(0)
    with ThreadPoolExecutor(3) as pool:
        writes = [pool.submit(replace, version) for version in range(60)]
        while not writes[-1].done():
            assert list(Counter(found(db, "edition")).values()) == [3]
    assert not any(write.exception() for write in writes)


def test_deleting_leaves_no_rows_behind(db):
    for path in "abcde":
        put(db, path, f"text {path}")
    for path in "abcde":
        store.delete_document(db, "default", "notes", path)
    assert [rows(db, table) for table in (tables.passages, tables.segments, tables.blocks)] == [0, 0, 0]
    assert found(db, "text") == []


def test_a_rebuild_follows_a_change_to_terms(db, monkeypatch):
    put(db, "a.txt", "The harbour froze.")
    monkeypatch.setattr(segments, "terms", lambda text: [term.upper() for term in terms(text)])
    assert found(db, "harbour") == []
    assert store.rebuild(db) == 1
    assert found(db, "harbour") == ["The harbour froze."]
