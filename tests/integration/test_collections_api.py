"""The routes, the client and the commands, over a real socket."""

import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from click.testing import CliRunner
from fastapi import FastAPI

from search_o1.cli.main import cli
from search_o1.client.collections import Collections
from search_o1.client.transport import ApiError, Transport
from search_o1.collections.catalog import MAX_UPLOAD_BYTES
from search_o1.errors import UserError
from search_o1.gateway import collections as routes
from search_o1.gateway import problems
from search_o1.store import collections as store
from search_o1.store import keys
from tests.support.documents import pdf
from tests.support.loopback import serving


@pytest.fixture(scope="module")
def gateway():
    """One for all tests, so that its indexing process starts once."""
    app = FastAPI()
    problems.install(app)
    app.include_router(routes.router)
    with serving(app) as url:
        yield app, url


@pytest.fixture
def url(gateway, db):
    app, url = gateway
    app.state.db = db
    keys.add(db, "full", "default", ["submit", "read", "erase"])
    return url


@pytest.fixture
def http(url):
    with httpx.Client(base_url=f"{url}/v1/collections", headers={"Authorization": "Bearer full"}, timeout=60) as client:
        yield client


@pytest.fixture
def client(url):
    with closing(Transport(url, "full")) as transport:
        yield Collections(transport)


@pytest.fixture
def run(url, tmp_path):
    env = {"SEARCH_O1_URL": url, "SEARCH_O1_API_KEY": "full", "SEARCH_O1_HOME": str(tmp_path / "home")}
    return lambda *words, **options: CliRunner().invoke(cli, [str(word) for word in words], env=env, **options)


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)


def found(db, query):
    return sorted(hit.text for hit in store.search(db, "default", "notes", query, 20))


def test_an_upload_is_searchable_at_once_and_replaces_its_path(http, db):
    replies = [http.put("/notes/documents/a/b.md", content=text) for text in ("Old tide", "New tide", "New tide")]
    changes = [(reply.status_code, reply.json()["change"]) for reply in replies]
    assert changes == [(201, "added"), (200, "updated"), (200, "unchanged")]
    assert found(db, "tide") == ["New tide"]


def test_html_is_stored_as_its_text(client, db):
    client.add("notes", "page.html", b"<title>Tides</title><script>tide()</script><p>The tide turns at noon.</p>")
    (hit,) = store.search(db, "default", "notes", "tide", 5)
    assert (hit.title, hit.snippet) == ("Tides", "The tide turns at noon.")


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("a.jsonl", b'{"text": "new tide"}\n\n{"text": ', "line 3"),
        ("a.jsonl", b"\n", "no text"),
        ("a.txt", b"", "no text"),
        ("a.pdf", b"%PDF-1.7 cut short", "PDF"),
    ],
)
def test_an_unreadable_file_names_the_cause_and_leaves_the_old_version(client, db, path, content, cause):
    client.add("notes", path, pdf("old tide") if path == "a.pdf" else b'{"text": "old tide"}')
    before = found(db, "tide")
    with pytest.raises(ApiError, match=cause) as refusal:
        client.add("notes", path, content)
    assert refusal.value.status == 422
    assert found(db, "tide") == before != []


def test_odd_names_are_refused_and_create_nothing(http, client):
    paths = ["a%00b", "a%0Ab", "%2E%2E/a", "a//b", "a/", "", "x" * 513, "a?origin=%00"]
    targets = [f"/notes/documents/{path}" for path in paths]
    targets += [f"/{name}/documents/a" for name in ("a%00", "a%20b", "-a", "x" * 65)]
    assert {http.put(target, content="text").status_code for target in targets} <= {404, 422}
    assert http.get("/notes/documents?cursor=%00").status_code == 422
    assert http.put("/notes/documents/a", files={"file": b"text"}).status_code == 415
    assert client.list() == []


def test_unusual_paths_come_back_as_they_went(client):
    paths = ["年报/第一章.md", "50% off?#&+.txt", "a%2Fb", "x/documents/y", "\U0001f30a" * 512]
    for path in paths:
        client.add("notes", path, b"text")
    assert {document.path for document in client.documents("notes")} == set(paths)
    for path in paths:
        client.delete_document("notes", path)
    assert client.list()[0].documents == 0


def test_a_document_path_cannot_reach_the_collection_itself(client):
    client.add("notes", "a.txt", b"text")
    for path in "..", "../../notes", "":
        with pytest.raises(ApiError):
            client.delete_document("notes", path)
    with pytest.raises(UserError, match="cannot name a collection"):
        client.delete("notes/documents/a.txt")
    assert client.list()[0].documents == 1


def test_a_body_declared_too_large_is_refused_before_it_is_sent(url):
    head = "PUT /v1/collections/notes/documents/a HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer full\r\n"
    with socket.create_connection(("127.0.0.1", httpx.URL(url).port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: {MAX_UPLOAD_BYTES + 1}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_a_streamed_body_is_cut_off_at_the_limit(http, monkeypatch):
    monkeypatch.setattr(routes, "MAX_UPLOAD_BYTES", 1000)
    assert http.put("/notes/documents/a.txt", content=iter([b"text " * 100] * 3)).status_code == 413


def test_documents_come_in_pages(http, client):
    for path in "cabd":
        client.add("notes", path, b"text")
    first = http.get("/notes/documents", params={"limit": 2}).json()
    last = http.get("/notes/documents", params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert [document["path"] for document in first["documents"] + last["documents"]] == list("abcd")
    assert last["next_cursor"] is None


def test_keys_reach_only_their_tenant_and_scopes(http, client, db):
    client.add("notes", "a", b"text")
    keys.add(db, "stranger", "other", ["submit", "read", "erase"])
    keys.add(db, "reader", "default", ["read"])
    keys.add(db, "writer", "default", ["submit", "read"])

    def status(key, method, target):
        return http.request(method, target, headers={"Authorization": f"Bearer {key}"}).status_code

    assert status("stranger", "GET", "/notes/documents") == 404
    assert status("reader", "PUT", "/notes/documents/a") == 403
    for target in "/notes", "/notes/documents/a":
        assert [status(key, "DELETE", target) for key in ("stranger", "writer", "unknown")] == [404, 403, 401]
    assert store.list_collections(db, "other") == []
    assert found(db, "text") == ["text"]


def test_concurrent_uploads_and_deletes_all_get_an_answer(http):
    def act(number):
        if number % 4 == 3:
            return http.delete("/notes" if number % 8 == 7 else "/notes/documents/0").status_code
        return http.put(f"/notes/documents/{number % 2}", content=f"text {number % 5}").status_code

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(act, range(64))) <= {200, 201, 204, 404}


def test_an_upload_cannot_replace_a_file_from_another_origin(client, db):
    client.add("notes", "a.txt", b"first tide", origin="/one/a.txt")
    with pytest.raises(ApiError, match="different file"):
        client.add("notes", "a.txt", b"second tide", origin="/two/a.txt")
    assert found(db, "tide") == ["first tide"]


def test_a_folder_is_indexed_around_the_files_that_cannot_be(client, db, tmp_path):
    docs = tmp_path / "docs"
    write(docs, {"a.md": "tide a", "sub/B.TXT": "tide b", "bad.pdf": b"%PDF-1.7", "photo.png": b"\x89PNG"})
    write(docs, {".secret.md": "tide", ".git/c.md": "tide", "~$a.docx": "tide", "line\nbreak.md": "tide c"})
    (docs / "link.md").symlink_to("nowhere")
    os.mkfifo(docs / "pipe.txt")
    with (docs / "huge.jsonl").open("wb") as huge:
        huge.truncate(MAX_UPLOAD_BYTES + 1)
    report = client.add_files("notes", docs)
    assert report.added == ["docs/a.md", "docs/line\\x0abreak.md", "docs/sub/B.TXT"]
    assert report.unsupported == [str(docs / "photo.png")]
    assert set(report.failed) == {str(docs / name) for name in ("bad.pdf", "link.md", "pipe.txt", "huge.jsonl")}
    assert "split -l" in report.failed[str(docs / "huge.jsonl")]
    assert found(db, "tide") == ["tide a", "tide b", "tide c"]


def test_reindexing_updates_changes_and_deletes_only_when_asked(client, db, tmp_path):
    docs = tmp_path / "docs"
    write(docs, {"same.md": "tide same", "edited.md": "tide old", "gone.md": "tide gone", "extra.log": "tide log"})
    write(tmp_path, {"docs-2/other.md": "tide other"})
    client.add_files("notes", [docs, docs / "extra.log", tmp_path / "docs-2"])
    client.add("notes", "docs/uploaded.md", b"tide uploaded")
    write(docs, {"edited.md": "tide new"})
    (docs / "gone.md").unlink()
    (tmp_path / "docs-2/other.md").unlink()

    report = client.add_files("notes", [docs])
    assert (report.updated, report.unchanged, report.missing) == (
        ["docs/edited.md"],
        ["docs/same.md"],
        ["docs/gone.md"],
    )
    assert found(db, "gone") == ["tide gone"]
    assert client.add_files("notes", [docs], prune=True).pruned == ["docs/gone.md"]
    assert found(db, "tide") == ["tide log", "tide new", "tide other", "tide same", "tide uploaded"]


def test_files_that_share_a_name_are_both_kept_and_updated_apart(client, db, tmp_path):
    write(tmp_path, {"2025/docs/plan.md": "tide one", "2026/docs/plan.md": "tide two"})
    assert client.add_files("notes", tmp_path / "2025/docs").added == ["docs/plan.md"]
    assert client.add_files("notes", tmp_path / "2026/docs").added == ["2026/docs/plan.md"]
    write(tmp_path, {"2026/docs/plan.md": "tide three"})
    assert client.add_files("notes", tmp_path / "2026/docs/plan.md").updated == ["2026/docs/plan.md"]
    assert found(db, "tide") == ["tide one", "tide three"]


def test_a_moved_folder_is_not_indexed_twice(client, db, tmp_path):
    write(tmp_path, {"old/docs/plan.md": "tide one"})
    client.add_files("notes", tmp_path / "old/docs")
    (tmp_path / "old").rename(tmp_path / "new")
    assert client.add_files("notes", tmp_path / "new/docs").unchanged == ["docs/plan.md"]
    write(tmp_path, {"new/docs/plan.md": "tide two"})
    client.add_files("notes", tmp_path / "new/docs")
    assert found(db, "tide") == ["tide two"]


def test_the_commands_index_list_and_delete(run, tmp_path):
    write(
        tmp_path / "docs", {"a.md": "text", "b.jsonl": '{"text": "one"}\n{"text": "two"}', "c.jsonl": "{", "d.png": ""}
    )
    result = run("index", tmp_path / "docs", "--collection", "notes")
    assert result.exit_code == 1
    assert "c.jsonl: The file cannot be read: line 1" in result.stderr
    assert result.stdout == "notes: 2 added, 0 updated, 0 unchanged, 1 failed.\nSkipped as unsupported: 1 (.png: 1).\n"
    again = run("index", tmp_path / "docs/a.md", "--collection", "notes", "--json")
    assert (again.exit_code, json.loads(again.stdout)["unchanged"]) == (0, ["docs/a.md"])

    assert run("collections").stdout.split() == ["notes", "2", "documents", "3", "passages"]
    run("collections", "delete", "notes", "docs/a.md")
    assert [row["path"] for row in json.loads(run("collections", "list", "notes", "--json").stdout)] == ["docs/b.jsonl"]
    assert run("collections", "delete", "notes", input="n\n").exit_code == 1
    assert run("collections", "delete", "notes", "--yes").exit_code == 0
    assert json.loads(run("collections", "--json").stdout) == []
