import json

from search_o1.client import Client, JobRequest
from search_o1.core.audit import replay
from search_o1.core.markers import QUERY
from search_o1.evaluation import runs
from search_o1.local.stack import run_stack
from tests.support.world import World, answer, question, reply


def firms(path, numbers):
    path.write_text("question,answer\n" + "".join(f"{question(n)},{answer(n)}\n" for n in numbers))
    return path


def means(result, metric="em", kind="scores"):
    assert result.returncode == 0, result.stderr
    return {run["name"]: run[kind][metric]["mean"] for run in json.loads(result.stdout)["runs"]}


def test_methods_are_compared_swept_and_resumed_and_their_files_score_the_same_again(cli, client, n, tmp_path):
    out = tmp_path / "out"
    command = ("eval", firms(tmp_path / "firms.csv", [n, n + 1]), "--method", "direct", "--method", "search-o1")
    swept = cli(*command, "--top-k", 1, "--top-k", 2, "--out", out, "--json")
    assert means(swept) == {"direct": 0, "search-o1@1": 1, "search-o1@2": 1}
    direct, searching, _ = json.loads(swept.stdout)["runs"]
    assert (direct["faults"], searching["per_question"]["searches"]) == ({"no_answer": 2}, 2)
    jobs = list(client.jobs())
    assert all(f"{client.url}/#/jobs/{job.id}" in (out / "report.html").read_text() for job in jobs)
    assert json.loads((out / "search-o1@1.metrics.json").read_text())["overall"]["num_valid_answer"] == "2 of 2"

    assert "100.0 (34–100)" in cli(*command, "--top-k", 2, "--out", out).stdout
    assert len(list(client.jobs())) == len(jobs) == 6

    again = ("eval", out / "search-o1.json", "--backoff", out / "direct.json", "--json", "--out")
    assert means(cli(*again, tmp_path / "again", url="http://127.0.0.1:1")) == {"recorded": 1, "direct": 0}
    assert "would replace the input" in cli(*again, out).stderr


def test_the_back_off_must_hold_the_same_questions(cli, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.json").write_text(json.dumps([{"Question": name, "answer": name, "Output": r"\boxed{b}"}]))
    refused = cli("eval", tmp_path / "a.json", "--backoff", tmp_path / "b.json", "--out", tmp_path / "out")
    assert "does not hold the same" in refused.stderr


def test_a_judge_accepts_other_wording_and_rejects_a_wrong_answer(cli, world, tmp_path):
    world.reply = lambda prompt: r"\boxed{A}" if '"candidate": "six"' in prompt else r"\boxed{B}"
    rows = [{"Question": "2 × 3?", "answer": "6", "Output": text} for text in (r"\boxed{six}", r"\boxed{7}", "Hmm")]
    (tmp_path / "run.json").write_text(json.dumps(rows))
    result = cli("eval", tmp_path / "run.json", "--judge", "--out", tmp_path, "--json")
    assert (means(result), means(result, "judge")) == ({"recorded": 0}, {"recorded": 1 / 3})


def test_failed_jobs_count_as_wrong_and_are_retried_on_resume(cli, world, n, tmp_path):
    command = ("eval", firms(tmp_path / "firms.csv", [n, n + 1]), "--out", tmp_path, "--json")
    world.reply = lambda prompt: "Hmm" if question(n) in prompt else reply(prompt)
    failed = cli(*command)
    [run] = json.loads(failed.stdout)["runs"]
    assert (failed.returncode, run["failed"], run["scores"]["em"]["mean"]) == (1, 1, 0.5)
    world.reset()
    world.reply = lambda prompt: f"{answer(n)}}}"
    assert means(cli(*command)) == {"search-o1": 1}
    assert all(question(n) in prompt for prompt in world.prompts)


def test_a_run_does_not_resume_on_another_model(cli, n, tmp_path):
    command = ("eval", firms(tmp_path / "firms.csv", [n, n + 1]), "--out", tmp_path)
    assert cli(*command, "--limit", 1).returncode == 0
    journal = tmp_path / "journal.jsonl"
    journal.write_text(journal.read_text().replace('"setup": "', '"setup": "older-'))
    assert ", by older-" in cli(*command, "--limit", 1).stderr
    refused = cli(*command)
    assert refused.returncode == 1 and "but the server now has" in refused.stderr
    journal.write_text(journal.read_text().replace("older-", ""))
    assert means(cli(*command, "--json")) == {"search-o1": 1}


def test_a_guided_job_replays_and_its_output_holds_each_query_whole(tmp_path):
    with (
        World() as world,
        run_stack(home=str(tmp_path / "home"), guidance="on", **world.settings) as stack,
        Client(stack.url, stack.api_key) as client,
    ):
        world.reply = lambda prompt: f"founder of Firm1{QUERY.close}" if prompt.endswith(QUERY.open) else reply(prompt)
        [got] = runs.run(client, [JobRequest(question=question(1))], tmp_path / "journal.jsonl", traces=True)
        assert replay(client.trace(got.job)).ok
    assert (got.answer, got.output.count(QUERY.open)) == (answer(1), 2)
    assert got.output.startswith(QUERY.around("founder of Firm1"))


def test_a_task_that_cannot_be_scored_is_refused_before_any_job(cli, client, tmp_path):
    result = cli("eval", firms(tmp_path / "firms.csv", [1]), "--task", "code", "--out", tmp_path)
    assert result.returncode == 1
    assert "there are no tests" in result.stderr or "bubblewrap" in result.stderr
    assert not list(client.jobs())
