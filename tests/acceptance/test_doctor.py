import json
import signal
import socket

import pytest
from aiohttp import web

from search_o1.cli.serve import WORKERS
from search_o1.core.markers import QUERY
from search_o1.store import database, migrate
from search_o1.worker.broker import Broker
from tests.support.stack import eventually
from tests.support.world import MODEL

EVERY_PART = ["database", "redis", "gateway", *WORKERS, "searxng", "model", "protocol"]


@pytest.fixture
def queues(stack):
    return Broker(stack.env["SEARCH_O1_REDIS_URL"])


@pytest.fixture
def doctor(cli, world, queues):
    """`doctor(**settings)` gives the names of the checks that passed, and what each of the others said."""
    world.reply = lambda prompt: QUERY.around("Ostrevale founder")
    eventually(lambda: all(map(queues.is_served, WORKERS.values())))

    def run(**settings):
        result = cli("doctor", "--json", **settings)
        checks = json.loads(result.stdout)
        failed = {check["name"]: check["detail"] for check in checks if not check["ok"]}
        assert result.returncode == bool(failed) and "hunter2" not in result.stdout + result.stderr
        return [check["name"] for check in checks if check["ok"]], failed

    return run


@pytest.fixture
def closed():
    """An address of our own that refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def assert_advises(failed, advice):
    assert failed.keys() == advice.keys()
    for name, words in advice.items():
        assert words in failed[name]


def test_a_healthy_stack_passes_with_one_line_for_each_part(doctor, cli, client, world):
    result = cli("doctor")

    assert result.returncode == 0
    assert [line.split()[:2] for line in result.stdout.splitlines()] == [["ok", name] for name in EVERY_PART]
    assert MODEL in result.stdout and "“Ostrevale founder”" in result.stdout
    assert any(QUERY.around("your query") in prompt for prompt in world.prompts)
    assert list(client.jobs()) == []


def test_each_server_that_is_down_is_named_once_with_its_setting(doctor, closed):
    passed, failed = doctor(
        database_url=f"postgresql://me:hunter2@{closed}/db",
        redis_url=f"redis://:hunter2@{closed}",
        **dict.fromkeys(["url", "searxng_url", "model_url", "reader_model_url"], f"http://{closed}"),
    )

    assert passed == []
    settings = {"database": "DATABASE_", "redis": "REDIS_", "gateway": "", "searxng": "SEARXNG_", "model": "MODEL_"}
    settings["reader model"] = "READER_MODEL_"
    assert_advises(failed, {name: f"SEARCH_O1_{stem}URL" for name, stem in settings.items()})


def test_servers_that_answer_but_cannot_be_used_fail(doctor, world, database_url):
    db = database.connect(database_url)
    migrate.upgrade(db, "0001")
    db.dispose()
    world.search_reply, world.model_down = lambda request: web.json_response({"results": []}), True

    passed, failed = doctor(database_url=database_url, api_key="hunter2", search="brave,searxng")

    assert passed == ["redis", *WORKERS]
    assert_advises(
        failed,
        {
            "database": "search-o1 migrate",
            "gateway": "search-o1 keys create",
            "brave": "Set SEARCH_O1_BRAVE_API_KEY",
            "searxng": "found nothing",
            "model": "Loading model",
        },
    )


def test_a_frozen_worker_and_an_unknown_reader_model_fail_alone(doctor, stack, queues):
    worker = stack.children["page-reader"].process
    worker.send_signal(signal.SIGSTOP)
    try:
        eventually(lambda: not queues.is_served("read"))
        _, failed = doctor(reader_model="missing")
    finally:
        worker.send_signal(signal.SIGCONT)

    assert_advises(failed, {"page-reader": "search-o1 serve page-reader", "reader model": f"It offers: {MODEL}"})


@pytest.mark.parametrize(
    ("guidance", "output", "advice"),
    [("auto", "It was Smith. \\boxed{Smith}", "GUIDANCE=on"), ("on", f"your query{QUERY.close}", "stronger model")],
)
def test_a_model_that_does_not_search_fails_the_protocol(doctor, world, guidance, output, advice):
    world.reply = lambda prompt: output

    assert_advises(doctor(guidance=guidance)[1], {"protocol": advice})
