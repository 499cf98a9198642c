import re
import tomllib
from typing import get_args

import pytest
from dotenv import dotenv_values
from pydantic import SecretStr

from search_o1.local.stack import SERVICES
from search_o1.settings import PREFIX, Settings
from tests.support.deploy import ROOT, compose_config, compose_services, make_env, write_env

KEYS = {
    PREFIX + name.upper()
    for name, field in Settings.model_fields.items()
    if SecretStr in get_args(field.annotation) and not name.endswith("_url")
}
OUTSIDE = {"SEARCH_O1_MODEL_URL": "https://model.example/v1"}


@pytest.mark.parametrize(
    ("given", "servers"), [({"COMPOSE_PROFILES": "gpu"}, {"vllm"}), ({}, {"llama-cpp"}), (OUTSIDE, set())]
)
def test_each_variant_is_pinned_and_checked_and_publishes_only_the_gateway(tmp_path, given, servers):
    env = write_env(tmp_path, **given)
    services = compose_services(tmp_path)

    assert set(services) == {*SERVICES, "migrate", "postgres", "redis", "searxng", *servers}
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["migrate"]
    assert all(re.search(r":(v?\d+\.\d+|server-b\d+)", service["image"]) for service in services.values())
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert published == [("gateway", "127.0.0.1")]
    url = services["reasoner"]["environment"]["SEARCH_O1_MODEL_URL"]
    assert url == given.get("SEARCH_O1_MODEL_URL", "http://model:8000/v1")
    for server in servers:
        assert services[server]["networks"]["default"]["aliases"] == ["model"]
        assert env["SEARCH_O1_MODEL_API_KEY"] in services[server]["environment"].values()


def test_a_secret_reaches_only_the_services_that_need_it(tmp_path):
    env = write_env(tmp_path, COMPOSE_PROFILES="gpu", **{name: f"secret-{name}-" for name in (*KEYS, "HF_TOKEN")})
    services = compose_services(tmp_path)

    holders = {
        name.removeprefix(PREFIX): {service for service, spec in services.items() if value in str(spec)}
        for name, value in env.items()
        if name != "COMPOSE_PROFILES"
    }

    assert holders == {
        "API_KEY": {"migrate"},
        "MODEL_API_KEY": {"reasoner", "doc-reasoner", "vllm"},
        "READER_MODEL_API_KEY": {"reasoner", "doc-reasoner"},
        **{f"{provider}_API_KEY": {"searcher"} for provider in ("BING", "BRAVE", "EXA", "SERPER", "TAVILY")},
        "JINA_API_KEY": {"page-reader"},
        "POSTGRES_PASSWORD": {*SERVICES, "migrate", "postgres"},
        "REDIS_PASSWORD": {*SERVICES, "redis"},
        "SEARXNG_SECRET": {"searxng"},
        "HF_TOKEN": {"vllm"},
    }


def test_any_other_setting_in_the_env_file_reaches_every_service(tmp_path):
    given = {name: f"my-{name}" for name in {PREFIX + name.upper() for name in Settings.model_fields} - KEYS}
    write_env(tmp_path, **given)
    services = compose_services(tmp_path)

    for name in SERVICES:
        assert services[name]["environment"].items() >= given.items()


@pytest.mark.parametrize("name", ["POSTGRES_PASSWORD", "REDIS_PASSWORD", "SEARXNG_SECRET", "SEARCH_O1_API_KEY"])
def test_no_secret_has_a_default(tmp_path, name):
    write_env(tmp_path)
    env = tmp_path / ".env"
    env.write_text(re.sub(rf"(?m)^{name}=.*\n", "", env.read_text()))

    result = compose_config(tmp_path)

    assert result.returncode and f"{name} is missing a value: run make up" in result.stderr


def test_secrets_are_private_distinct_and_generated_once(tmp_path):
    make_env(tmp_path)
    first = (tmp_path / ".env").read_text()
    make_env(tmp_path)

    assert (tmp_path / ".env").read_text() == first
    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert len(set(re.findall(r"=([0-9a-f]{48})\n", first))) == 5


def test_a_file_saved_by_hand_keeps_its_values(tmp_path):
    text = '\ufeffPOSTGRES_PASSWORD="mine"\r\n# REDIS_PASSWORD=old\r\nexport SEARCH_O1_MAX_ACTIVE_JOBS=7'
    (tmp_path / ".env").write_bytes(text.encode())

    make_env(tmp_path)
    env = compose_services(tmp_path)["gateway"]["environment"]

    assert (tmp_path / ".env").stat().st_mode & 0o777 == 0o600
    assert ":mine@" in env["SEARCH_O1_DATABASE_URL"] and ":old@" not in env["SEARCH_O1_REDIS_URL"]
    assert env["SEARCH_O1_MAX_ACTIVE_JOBS"] == "7"


def test_a_machine_with_a_gpu_gets_vllm_and_the_full_window(tmp_path):
    (tmp_path / "nvidia-smi").touch(0o755)

    make_env(tmp_path, path=str(tmp_path))
    env = dotenv_values(tmp_path / ".env")

    assert env["COMPOSE_PROFILES"] == "gpu" and "SEARCH_O1_MAX_ACTIVE_JOBS" not in env


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("COMPOSE_PROFILES=tpu", "gpu, cpu or outside"),
        ("COMPOSE_PROFILES=outside", "needs SEARCH_O1_MODEL_URL"),
        ("POSTGRES_PASSWORD=p@ss/word", "goes into a URL"),
    ],
)
def test_a_choice_that_cannot_work_is_named(tmp_path, line, cause):
    (tmp_path / ".env").write_text(line)

    result = make_env(tmp_path)

    assert result.returncode and cause in result.stderr
    assert (tmp_path / ".env").read_text() == line


def test_the_image_is_built_from_files_and_extras_that_exist_and_does_not_run_as_root():
    dockerfile = (ROOT / "Dockerfile").read_text()
    copied = {name for line in re.findall(r"(?m)^COPY (?!--from)(.+) \S+$", dockerfile) for name in line.split()}
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]

    assert copied == set(re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()))
    assert all((ROOT / name).exists() for name in copied)
    assert int(re.findall(r"(?m)^USER (\d+)", dockerfile)[-1]) > 0
    assert set(re.findall(r"--extra (\w+)", dockerfile)) <= set(extras)
