import re
import shutil
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

import kubernetes_validate
import psycopg
import pytest
import yaml
from sqlalchemy import make_url

from search_o1.core.request import JobRequest
from search_o1.local import programs
from search_o1.local.stack import SERVICES
from search_o1.settings import PREFIX, Settings
from search_o1.store import backlog, keys, steps, submissions
from tests.support.deploy import ROOT, compose_services, kustomize, output, write_env


@pytest.fixture(scope="module")
def manifests():
    return kustomize(ROOT / "k8s")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """With an outside model, and without KEDA."""
    folder = tmp_path_factory.mktemp("plain")
    for name in "k8s", "deploy":
        shutil.copytree(ROOT / name, folder / name)
    path = folder / "k8s/kustomization.yaml"
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | {"components": ["outside-model"]}))
    return kustomize(path.parent)


def named(manifests, *kinds):
    return {item["metadata"]["name"]: item["spec"] for item in manifests if item["kind"] in kinds}


def pods(manifests):
    return {name: spec["template"] for name, spec in named(manifests, "Deployment", "StatefulSet", "Job").items()}


def containers(manifests):
    return {name: pod["spec"]["containers"][0] for name, pod in pods(manifests).items()}


def selects(selector, labels):
    assert all(test["operator"] == "In" for test in selector.get("matchExpressions", []))
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        labels.get(test["key"]) in test["values"] for test in selector.get("matchExpressions", [])
    )


def peers(manifests, pod, direction, port):
    """Whom the policies let a pod talk to on a port. None stands for anyone."""
    return [
        peer
        for policy in named(manifests, "NetworkPolicy").values()
        if selects(policy["podSelector"], pods(manifests)[pod]["metadata"]["labels"])
        for rule in policy.get(direction, [])
        if "ports" not in rule or port in [entry["port"] for entry in rule["ports"]]
        for peer in rule.get("to") or rule.get("from") or [None]
    ]


def reaches(manifests, source, target, port):
    def allows(pod, direction, other):
        labels = pods(manifests)[other]["metadata"]["labels"]
        return any(
            peer is None or (set(peer) == {"podSelector"} and selects(peer["podSelector"], labels))
            for peer in peers(manifests, pod, direction, port)
        )

    return allows(source, "egress", target) and allows(target, "ingress", source)


def leaving(manifests, address):
    """The pods whose policies cover an address. Nothing is sent to it."""

    def covers(block):
        inside = [ip_address(address) in ip_network(network) for network in (block["cidr"], *block["except"])]
        return inside[0] and not any(inside[1:])

    return {
        pod
        for pod in pods(manifests)
        for peer in peers(manifests, pod, "egress", 443)
        if peer is None or ("ipBlock" in peer and covers(peer["ipBlock"]))
    }


def test_every_built_in_kind_fits_its_schema(manifests, plain):
    for item in [*manifests, *(item for item in plain if item not in manifests)]:
        if not item["apiVersion"].startswith("keda.sh/"):
            kubernetes_validate.validate(item, "1.32", strict=True)


def test_every_pod_is_confined_and_each_service_is_probed_and_has_a_budget(manifests):
    for name, container in containers(manifests).items():
        assert {"cpu", "memory"} <= set(container["resources"]["requests"]), name
        assert "memory" in container["resources"]["limits"], name
        assert container["securityContext"]["allowPrivilegeEscalation"] is False, name
        assert pods(manifests)[name]["spec"]["securityContext"].get("runAsNonRoot") or name == "vllm"
    for name in *SERVICES, "vllm":
        container = containers(manifests)[name]
        assert container["livenessProbe"]["httpGet"]["port"] in [port["name"] for port in container["ports"]]
        budget = named(manifests, "PodDisruptionBudget")[name]
        assert selects(budget["selector"], pods(manifests)[name]["metadata"]["labels"])
    assert containers(manifests)["vllm"]["resources"]["limits"]["nvidia.com/gpu"] == "1"


def test_the_pods_match_the_compose_services_that_the_tests_run(manifests, tmp_path):
    secrets = {reference["key"] for c in containers(manifests).values() for reference in _secrets(c)}
    write_env(tmp_path, COMPOSE_PROFILES="gpu", **dict.fromkeys(secrets, "x"))
    services = compose_services(tmp_path)

    for name in *SERVICES, "migrate":
        container, env = containers(manifests)[name], services[name]["environment"]
        assert container["args"] == services[name]["command"]
        own_keys = {reference["key"] for reference in _secrets(container) if reference["key"].startswith(PREFIX)}
        assert own_keys == {key for key, value in env.items() if key.startswith(PREFIX) and value == "x"}
        defined = {}
        for entry in container["env"]:  # as the kubelet expands them: from earlier entries only
            defined[entry["name"]] = re.sub(r"\$\((\w+)\)", lambda m, d=defined: d[m[1]], entry.get("value", "x"))
        assert {key: value for key, value in defined.items() if key.startswith(PREFIX)}.items() <= env.items()
    for name in "postgres", "redis", "searxng", "vllm":
        assert containers(manifests)[name]["image"] == services[name]["image"]


def _secrets(container):
    return [entry["valueFrom"]["secretKeyRef"] for entry in container["env"] if "valueFrom" in entry]


def test_the_generator_makes_just_the_secrets_that_are_required(manifests, tmp_path):
    references = [reference for container in containers(manifests).values() for reference in _secrets(container)]

    assert set(write_env(tmp_path, "kubernetes")) == {ref["key"] for ref in references if not ref.get("optional")}


def test_all_services_share_one_map_of_real_settings(manifests):
    (name,) = {containers(manifests)[service]["envFrom"][0]["configMapRef"]["name"] for service in SERVICES}
    (data,) = [item["data"] for item in manifests if item["metadata"]["name"] == name]
    given = {key.removeprefix(PREFIX).lower(): value for key, value in data.items()}

    assert Settings.load(**given).model_fields_set == set(given)
    for url in map(urlsplit, (given["model_url"], given["searxng_url"])):
        assert named(manifests, "Service")[url.hostname.rpartition(".")[2]]["ports"][0]["port"] == url.port


def test_each_server_is_reached_by_just_the_pods_that_use_it(manifests):
    default = named(manifests, "NetworkPolicy")["default-deny"]
    callers = {
        (target, port): sources
        for target, container in containers(manifests).items()
        for port in [entry["containerPort"] for entry in container.get("ports", [])]
        if (sources := {source for source in pods(manifests) if reaches(manifests, source, target, port)})
    }

    assert (default["podSelector"], default["policyTypes"]) == ({}, ["Ingress", "Egress"])
    assert callers == {
        ("postgres", 5432): {*SERVICES, "migrate", "scaler-role"},
        ("redis", 6379): set(SERVICES),
        ("searxng", 8080): {"searcher"},
        ("vllm", 8000): {"reasoner", "doc-reasoner"},
    }


def test_only_public_addresses_lie_outside(manifests, plain):
    always = {"gateway", "searcher", "page-reader", "searxng"}

    for address in "93.184.215.14", "2606:2800::1":
        assert leaving(manifests, address) == {*always, "vllm"}
        assert leaving(plain, address) == {*always, "reasoner", "doc-reasoner"}
    for address in "10.1.2.3", "172.31.0.1", "192.168.1.1", "100.100.0.1", "169.254.1.1", "fd00::1", "fe80::1":
        assert leaving(manifests, address) == set()


@pytest.fixture
def scaler(db, database_url):
    """A connection as KEDA makes it, with five jobs submitted and three admitted."""
    keys.add(db, "secret", "acme", ["submit"])
    for _ in range(5):
        submissions.submit_job(db, keys.identify(db, "secret"), JobRequest(question="Why?"), None)
    steps.admit(db, 3)
    psql = programs.install(programs.POSTGRES, "SEARCH_O1_DATABASE_URL") / "psql"
    for password in "earlier", "later":
        output(psql, database_url, "--file", ROOT / "k8s/keda/role.sql", env={"SCALER_PASSWORD": password})
    url = make_url(database_url).set(username="search_o1_scaler", password="later")
    with psycopg.connect(url.render_as_string(hide_password=False), autocommit=True) as connection:
        yield connection


def test_workers_scale_on_the_steps_that_they_can_take(manifests, scaler, db):
    with db.begin() as connection:
        first, second, _ = connection.exec_driver_sql("SELECT job_id FROM steps").scalars()
        connection.exec_driver_sql("UPDATE steps SET stage = 'read', phase = 'held' WHERE job_id = %s", (first,))
        connection.exec_driver_sql("UPDATE steps SET stage = 'search', phase = 'resting' WHERE job_id = %s", (second,))

    counts = {
        spec["scaleTargetRef"]["name"]: scaler.execute(spec["triggers"][0]["metadata"]["query"]).fetchone()[0]
        for spec in named(manifests, "ScaledObject").values()
    }

    assert counts == {"gateway": 5, "reasoner": 1, "searcher": 0, "page-reader": 1, "doc-reasoner": 0}
    busy = {place: count for place, count in backlog.steps(db).items() if count}
    assert busy == {("reason", "sent"): 1, ("read", "held"): 1, ("search", "resting"): 1}


@pytest.mark.parametrize(
    "statement", ["SELECT question FROM jobs", "SELECT state FROM steps", "TABLE texts", "DELETE FROM steps"]
)
def test_the_scaler_can_read_no_text_and_change_nothing(scaler, statement):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        scaler.execute(statement)
