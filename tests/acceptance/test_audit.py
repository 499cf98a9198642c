"""The trace as evidence: SQL views, tamper checks, replay, forks, erasure and backup."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError, ProgrammingError

from search_o1.client import ApiError
from search_o1.core import forks, prompts
from search_o1.core.audit import replay, verify
from search_o1.core.events import Answered, Resumed
from search_o1.core.job import Trace
from search_o1.core.request import ForkRequest
from search_o1.errors import UserError
from search_o1.local import programs
from search_o1.store import database, erasure, jobs, trace
from tests.support.stack import eventually
from tests.support.world import answer, fact, question, reply

QUERIES = re.findall(r"```sql\n(.*?)```", (Path(__file__).parents[2] / "docs/audit.md").read_text(), re.S)


@pytest.fixture
def job(client, n):
    return client.ask(question(n))


def run(db, *statements, **values):
    with db.begin() as connection:
        results = [connection.execute(text(statement), values) for statement in statements]
        return results[-1].all() if results[-1].returns_rows else None


def test_the_documented_queries_run_as_the_auditor(stack_db, client, world, tenant, n):
    world.reply = lambda prompt: reply(prompt).replace("<|end_search_query|>", "|end_search_query|>")
    job = client.ask(question(n))
    why, site, tokens, repaired = (
        run(stack_db, "SET LOCAL ROLE search_o1_auditor", query.replace("en.wikipedia.org", "127.0.0.1"))
        for query in QUERIES
    )
    assert [(row.search, row.query, row.finding, row.quote) for row in why] == [
        (1, f"founder of Firm{n}", fact(f"Firm{n}"), fact(f"Firm{n}")),
        (2, f"birthplace of Person{n}", fact(f"Person{n}"), fact(f"Person{n}")),
    ]
    assert (job.id, job.question) in site
    assert [row[2:] for row in tokens if row.tenant == tenant] == [
        (1, job.usage.prompt_tokens, job.usage.output_tokens)
    ]
    assert [row.fault for row in repaired if row.job_id == job.id] == ["misspelt_marker"] * 2


def test_the_views_give_long_texts_whole(cli, job, world):
    def rows(query):
        return json.loads(cli("sql", f"{query} AND job_id = '{job.id}'", "--json").stdout)

    assert {row["prompt"] for row in rows("SELECT prompt FROM steps WHERE prompt IS NOT NULL")} == set(world.prompts)
    quotes = "SELECT quote FROM citations JOIN sources USING (job_id, search, url)"
    assert len(rows(f"{quotes} WHERE substr(text, start_offset + 1, end_offset - start_offset) = quote")) == 2
    for change in ("DELETE FROM public.keys", "COMMIT; DELETE FROM public.keys"):
        assert cli("sql", change).returncode == 1


@pytest.mark.parametrize("statement", ["SELECT * FROM keys", "SELECT * FROM texts", "DELETE FROM audit.jobs"])
def test_the_auditor_can_do_nothing_else(stack_db, statement):
    with pytest.raises(ProgrammingError, match="permission denied"):
        run(stack_db, "SET LOCAL ROLE search_o1_auditor", statement)


def test_the_database_refuses_changes_to_a_trace(stack_db, job):
    changes = ["UPDATE events SET kind = 'x'", "UPDATE texts SET body = ''", "UPDATE tombstones SET head = ''"]
    changes += [f"DELETE FROM {table}" for table in ("events", "texts", "text_uses", "jobs", "tombstones")]
    changes += ["UPDATE jobs SET key_id = 'other'", "UPDATE jobs SET answer = 'x'", "UPDATE jobs SET events = 17"]
    for change in [*changes, "TRUNCATE events", "TRUNCATE tombstones"]:
        with pytest.raises(IntegrityError):
            run(stack_db, change)


@pytest.mark.parametrize(
    ("tampering", "verdict"),
    [
        (
            "UPDATE events SET data = replace(data::text, 'founder', 'owner')::json WHERE job_id = :job AND seq = 4",
            "Event 4 ",
        ),
        ("UPDATE events SET at = at - interval '1 s' WHERE job_id = :job AND seq = 3", "Event 3 "),
        ("UPDATE texts SET body = body || '!' WHERE body LIKE '%' || :firm || ' %Paragraph 29%'", "Event 6 "),
        ("DELETE FROM events WHERE job_id = :job AND seq = 7", "Event 7 was removed"),
        ("DELETE FROM events WHERE job_id = :job AND seq >= 15", "Event 15 was removed"),
        ("UPDATE jobs SET answer = 'Elsewhere' WHERE id = :job", "answer was altered"),
        ("UPDATE jobs SET task = 'code' WHERE id = :job", "task was altered"),
    ],
)
def test_verify_names_the_first_thing_that_was_tampered_with(stack_db, api, job, n, tampering, verdict):
    assert api.get(f"/v1/jobs/{job.id}/verify").json()["ok"]
    run(stack_db, "SET LOCAL session_replication_role = replica", tampering, job=job.id, firm=f"Firm{n}")
    checked = api.get(f"/v1/jobs/{job.id}/verify").json()
    assert not checked["ok"] and verdict in checked["detail"]


def with_added(client, stack_db, job, *events):
    with stack_db.begin() as connection:
        connection.execute(text("SET LOCAL session_replication_role = replica"))
        assert trace.append(connection, trace.Tip(job.id, job.events, job.head), events)
    return client.trace(job.id)


def test_an_answer_that_is_added_later_is_found_out(client, stack_db, job, world):
    forged = Answered("Elsewhere", "Elsewhere", (), False)
    assert verify(with_added(client, stack_db, job, forged), job.head).seq == 17

    world.delay = 600
    job = client.submit("Why?")
    eventually(lambda: world.generating)
    job = client.cancel(job.id)
    resumed = with_added(client, stack_db, job, Resumed("key"), forged)
    assert "only for the first 3" in verify(resumed, job.head).detail and replay(resumed).seq == 5


def test_an_export_verifies_and_replays_with_no_database(cli, job, tmp_path, n):
    export = tmp_path / "trace.json"
    export.write_text(cli("trace", job.id, "--json").stdout)
    alone = {"url": "", "database_url": "", "api_key": "", "home": str(tmp_path)}
    assert cli("verify", export, "--head", job.head, **alone).returncode == 0
    assert f"same 5 prompts and the same answer, {answer(n)}" in cli("replay", export, **alone).stdout
    assert cli("verify", export, "--head", "0" * 64, **alone).returncode == 1
    export.write_text(export.read_text().replace(f"Town{n}", "Elsewhere"))
    assert "Event 12 " in cli("replay", export, **alone).stdout


def test_a_replay_shows_the_first_prompt_that_differs(client, job, monkeypatch):
    monkeypatch.setattr(prompts, "READING", prompts.READING.replace("briefly", "at length"))
    verdict = replay(client.trace(job.id))
    assert (verdict.ok, verdict.seq) == (False, 7) and "briefly" in verdict.detail and "at length" in verdict.detail


def test_a_job_cannot_be_forked_past_a_prompt_that_has_changed(client, job, monkeypatch):
    monkeypatch.setattr(prompts, "READING", prompts.READING.replace("briefly", "at length"))
    assert forks.fork(client.trace(job.id), ForkRequest(seq=6))[1][-1].seq == 6
    with pytest.raises(UserError, match="past event 6"):
        forks.fork(client.trace(job.id), ForkRequest(seq=8))


def test_a_fork_goes_on_from_a_corrected_finding(client, stack_db, job, n):
    fork = client.wait(client.fork(job.id, 8, finding=fact(f"Firm{n}").replace(f"Person{n}", "Person7")).id)
    assert (fork.answer, fork.parent_id, fork.usage.model_calls) == ("Town7", job.id, 3)
    assert [citation.search for citation in fork.citations] == [2]
    findings = run(stack_db, "SELECT finding FROM audit.searches WHERE job_id = :job ORDER BY search", job=fork.id)
    assert findings == [(f"Firm{n} was founded by Person7.",), (fact("Person7"),)]
    assert replay(client.trace(fork.id)).ok and client.job(job.id) == job
    with pytest.raises(ApiError, match="`found` event"):
        client.fork(job.id, 7, finding="Wrong place.")


@pytest.mark.parametrize("seq", [2, 4, 5, 6, 16])
def test_a_fork_can_start_at_any_step_with_a_named_model(client, job, seq):
    fork = client.wait(client.fork(job.id, seq, model="scripted-32b").id)
    forked = client.trace(fork.id)
    assert fork.answer == job.answer and replay(forked).ok
    assert [entry.kind for entry in forked.events].count("started") == 2


def test_erasing_removes_only_unshared_text_and_leaves_a_tombstone(stack_db, client, job, n):
    def copies():
        return run(stack_db, "SELECT count(*) FROM texts WHERE body LIKE :firm", firm=f"%Firm{n} %")[0][0]

    twin = client.ask(question(n))
    client.erase(job.id)
    with pytest.raises(ApiError, match="was erased"):
        client.trace(job.id)
    assert verify(client.trace(twin.id)).ok and copies()
    client.erase(twin.id)
    assert copies() == 0 and not run(stack_db, "SELECT 1 FROM events WHERE job_id = :job", job=job.id)
    [(by, head)] = run(stack_db, "SELECT erased_by, head FROM audit.tombstones WHERE job_id = :job", job=job.id)
    assert by.startswith("key_") and head == job.head


def test_a_job_may_share_a_text_with_one_that_is_being_erased(stack_db, client, tenant, n):
    long = f"Why {n}? " * 200
    job = client.ask(long)
    with ThreadPoolExecutor() as pool, stack_db.begin() as connection:
        connection.execute(text("SELECT FROM texts WHERE body = :body FOR UPDATE"), {"body": job.question})
        twin = pool.submit(client.ask, long)
        eventually(lambda: run(stack_db, "SELECT FROM pg_locks WHERE NOT granted AND locktype = 'transactionid'"))
        erasure._erase(connection, tenant, job.id, "test")
    assert verify(client.trace(twin.result().id)).ok


def test_retention_erases_only_jobs_that_ended_long_enough_ago(stack_db, client, job):
    recent = client.ask("What is six times seven?")
    run(stack_db, "UPDATE jobs SET ended_at = now() - interval '31 days' WHERE id = :job", job=job.id)
    erasure.erase_expired(stack_db, days=30)
    assert list(client.jobs()) == [recent]


def test_a_backup_restores_whole(stack, database_url, client, job, tenant, tmp_path):
    tools, dump = programs.install(programs.POSTGRES, ""), tmp_path / "search-o1.dump"
    run(
        restored := database.connect(database_url),
        "DO $$ BEGIN CREATE ROLE search_o1_auditor; EXCEPTION WHEN duplicate_object THEN END $$",
    )
    subprocess.run(
        [tools / "pg_dump", "--format=custom", f"--file={dump}", stack.env["SEARCH_O1_DATABASE_URL"]], check=True
    )
    subprocess.run(
        [tools / "pg_restore", "--no-owner", "--exit-on-error", f"--dbname={database_url}", dump], check=True
    )
    assert Trace(job=jobs.get(restored, tenant, job.id), events=trace.read(restored, job.id)) == client.trace(job.id)
    with pytest.raises(IntegrityError):
        run(restored, "DELETE FROM events")
    restored.dispose()
