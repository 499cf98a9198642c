import csv

import pytest
from sqlalchemy import text

from search_o1.client import JobRequest
from search_o1.errors import UserError
from search_o1.evaluation import runs
from tests.support.world import answer, question


def requests(*numbers):
    return [JobRequest(question=question(n)) for n in numbers]


def test_answers_keep_the_order_and_the_users_own_columns(cli, n, tmp_path):
    (tmp_path / "in.csv").write_text(f"Note;Question;Answer\n=1+1;{question(n + 1)};mine\né;{question(n)};\n")
    assert cli("batch", tmp_path / "in.csv", "--out", tmp_path / "out.csv").returncode == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        found = [(row["Note"], row["Answer"], row["search_o1_answer"], row["status"]) for row in csv.DictReader(file)]
    assert found == [("'=1+1", "mine", answer(n + 1), "succeeded"), ("é", "", answer(n), "succeeded")]


def test_an_interruption_just_after_submitting_repeats_no_job(client, n, tmp_path, monkeypatch):
    submit = client.submit_batch

    def interrupted(*args, **options):
        submit(*args, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(UserError, match="resume"):
        patch.setattr(client, "submit_batch", interrupted)
        runs.run(client, requests(n, n), tmp_path / "journal")
    with (tmp_path / "journal").open("a") as file:
        file.write('\n{"jobs": {"cut sho')
    assert [reply.answer for reply in runs.run(client, requests(n, n), tmp_path / "journal")] == [answer(n)] * 2
    assert len(list(client.jobs())) == 2


def test_only_an_unchanged_question_option_and_collection_keep_their_answer(client, n, tmp_path):
    def job(*numbers, **options):
        asked = [request.model_copy(update={"method": "rag", **options}) for request in requests(*numbers)]
        return runs.run(client, asked, tmp_path / "journal")[-1].job

    client.collections.add("notes", "a.txt", b"A first note.")
    first = [job(n), job(n + 1), job(n, seed=1), job(n, collection="notes")]
    assert [job(n + 1, n), job(n, collection="notes")] == [first[0], first[-1]]
    client.collections.add("notes", "a.txt", b"A second note.")
    assert len({*first, job(n, collection="notes")}) == 5


def test_a_file_larger_than_the_tenants_quota_is_fed_in_as_room_appears(client, stack_db, tenant, n, tmp_path):
    with stack_db.begin() as connection:
        limited = connection.execute(text("UPDATE tenants SET max_unfinished = 2 WHERE name = :t"), {"t": tenant})
    assert limited.rowcount == 1
    replies = runs.run(client, requests(*range(n, n + 4)), tmp_path / "journal")
    assert [reply.answer for reply in replies] == [answer(k) for k in range(n, n + 4)]
