"""The compose file's own commands, environments and health checks, run as processes on loopback."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path

import psycopg

from search_o1.client import Client
from search_o1.core.markers import QUERY
from search_o1.local import programs, servers
from search_o1.local.child import Child, free_port
from search_o1.local.stack import SERVICES
from tests.support.deploy import compose_services, output, run, write_env
from tests.support.world import World, answer, question


def as_process(name, service, folder, addresses, entrypoint=()):
    """A service with its addresses rewritten, which is ready when its own health check passes."""
    addresses = addresses | {"9100": str(free_port())}

    def here(text):
        for theirs, ours in addresses.items():
            if theirs.isdigit():
                text = ours if text == theirs else text.replace(f"127.0.0.1:{theirs}/", f"127.0.0.1:{ours}/")
            else:
                text = text.replace(theirs, ours)
        return text

    path = [Path(sys.executable).parent, programs.install(programs.REDIS, "SEARCH_O1_REDIS_URL")]
    env = {"PATH": os.pathsep.join(map(str, path))} | {
        key: here(value) for key, value in service["environment"].items()
    }
    check = [here(word) for word in service.get("healthcheck", {}).get("test", [])[1:]]
    command = [*entrypoint, *map(here, service["command"])]
    return Child(name, command, folder, env, ready=lambda: run(*check, env=env).returncode == 0)


def test_the_compose_services_answer_with_two_replicas_of_each_worker(tmp_path):
    env = write_env(tmp_path, COMPOSE_PROFILES="gpu", SEARCH_O1_FETCH_ALLOW="127.0.0.1/32")
    services = compose_services(tmp_path) | compose_services(tmp_path, "doctor")
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets/postgres").write_text(services["postgres"]["environment"]["POSTGRES_PASSWORD"])
    port, redis_port = str(free_port()), str(free_port())
    services["redis"]["command"] += ["--bind", "127.0.0.1", "--port", redis_port, "--dir", str(tmp_path)]
    services["redis"]["healthcheck"]["test"][2:2] = ["-p", redis_port]

    with ExitStack() as exits:
        world = exits.enter_context(World())
        postgres = exits.enter_context(servers.postgres(tmp_path, fsync="off"))
        with psycopg.connect(postgres.url, autocommit=True) as connection:  # as the image's entrypoint does
            connection.execute(f"CREATE DATABASE {services['postgres']['environment']['POSTGRES_USER']}")
            addresses = {"@postgres:5432": f"@127.0.0.1:{connection.info.port}"}
        addresses |= {"@redis:6379": f"@127.0.0.1:{redis_port}", "0.0.0.0": "127.0.0.1", "8080": port}
        addresses |= {"http://model:8000": world.url, "http://searxng:8080": world.url}
        addresses |= {"http://gateway:8080": f"http://127.0.0.1:{port}"}
        exits.enter_context(as_process("redis", services["redis"], tmp_path, {}))
        migrate = as_process("migrate", services["migrate"], tmp_path, addresses, ["search-o1"])
        output(*migrate.command, env=migrate.env)
        children = [
            as_process(f"{name}-{replica}", services[name], tmp_path, addresses, ["search-o1"])
            for name in SERVICES
            for replica in range(1 if name == "gateway" else 2)
        ]
        assert not children[-1].ready()
        for child in children:
            child.spawn()
            exits.callback(child.stop)
        for child in children:
            child.wait_until_ready()

        with Client(f"http://127.0.0.1:{port}", env["SEARCH_O1_API_KEY"]) as client:
            jobs = [client.wait(job.id) for job in [client.submit(question(n)) for n in range(8)]]
        world.reply = lambda prompt: QUERY.around("founder")
        doctor = as_process("doctor", services["doctor"], tmp_path, addresses, ["search-o1"])
        examined = run(*doctor.command, env=doctor.env | {"HOME": str(tmp_path)})
        for child in children:
            child.ask_to_stop()
        for child in children:
            child.reap()

    assert [(job.answer, job.grounded) for job in jobs] == [(answer(n), True) for n in range(8)]
    assert examined.returncode == 0, examined.stdout
    assert [child.process.returncode for child in children[1:]] == [0] * 8
    logs = "".join(child.log.read_text() for child in children)
    lines = [json.loads(line) for line in logs.splitlines()]
    assert sorted(line["job"] for line in lines if "answered" in line["message"]) == sorted(str(j.id) for j in jobs)
