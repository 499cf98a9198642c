"""The commands that a user tries first."""

import json
from uuid import uuid4

import pytest
from click.testing import CliRunner

from search_o1.cli import main
from search_o1.local.child import free_port
from tests.support.world import answer, fact, question, reply


def test_ask_shows_each_search_and_finding_then_the_answer_and_its_sources(cli, world, n):
    lines = cli("ask", question(n)).stdout.splitlines()
    assert lines[:6] == [
        f"Search 1: founder of Firm{n}",
        f"  Found: {fact(f'Firm{n}')}",
        f"Search 2: birthplace of Person{n}",
        f"  Found: {fact(f'Person{n}')}",
        "",
        f"Answer: {answer(n)}",
    ]
    assert f"  [2] Person{n} <{world.url}/pages/Person{n}>" in lines

    trace = cli(*lines[-1].removeprefix("Trace: search-o1 ").split(), "--full").stdout
    assert all(line.strip() in trace for prompt in world.prompts for line in prompt.splitlines())


def test_with_json_only_the_job_goes_to_standard_output(cli, n):
    result = cli("ask", question(n), "--json")
    assert json.loads(result.stdout)["answer"] == answer(n) and "Search 2" in result.stderr


def test_a_models_text_cannot_steer_the_terminal(cli, world, n):
    world.reply = lambda prompt: reply(prompt).replace("boxed{", "boxed{\x1b]0;title\x07")
    shown = cli("ask", question(n)).stdout
    assert answer(n) in shown and not {"\x1b", "\x07"} & set(shown)


@pytest.mark.parametrize(
    ("args", "settings", "named"),
    [
        (["ask", " "], {}, "question"),
        (["ask", "Why?", "--collection", "missing"], {}, "search-o1 index"),
        (["ask", "Why?"], {"api_key": "wrong"}, "key"),
        (["ask", "Why?"], {"url": f"http://127.0.0.1:{free_port()}"}, "search-o1 up"),
        (["ask", "Why?"], {"max_active_jobs": "many"}, "SEARCH_O1_MAX_ACTIVE_JOBS"),
        (["trace", uuid4()], {}, "no job"),
        (["trace", "missing.json"], {}, "missing.json"),
    ],
)
def test_bad_input_is_one_line_that_says_what_is_wrong(cli, args, settings, named):
    result = cli(*args, **settings)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith("Error: ") and named in result.stderr


@pytest.mark.parametrize("name", main.COMMANDS)
def test_each_listed_command_has_help(name):
    assert CliRunner().invoke(main.cli, [name, "--help"]).output.startswith(f"Usage: cli {name} ")
