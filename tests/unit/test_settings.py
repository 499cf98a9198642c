import json
import logging

import pytest

from search_o1.client import Client
from search_o1.errors import UserError
from search_o1.logs import JsonLines
from search_o1.settings import Settings

URLS = [name for name in Settings.model_fields if name.endswith("url") and name not in ("database_url", "redis_url")]
KEYS = [name for name in Settings.model_fields if name.endswith("api_key")]


@pytest.mark.parametrize("name", URLS)
def test_a_bad_url_is_named_and_not_shown(name):
    for bad in ("127.0.0.1:80o0", "a.example:99999", "[::1", "a..example", "999.1.1.1", ":80", "a b", "a/\x01"):
        with pytest.raises(UserError, match=f"^SEARCH_O1_{name.upper()} is not valid") as caught:
            Settings.load(**{name: f"http://me:hunter2@{bad}"})
        assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("url", ["http://vllm_1:8000/v1", "http://[::1]:80", "https://me:p%40ss@bücher.example/"])
def test_a_good_url_is_kept_as_written(url):
    assert Settings.load(jina_url=f"{url}\n").jina_url == url


@pytest.mark.parametrize("name", KEYS)
def test_a_key_is_stripped_and_checked(name):
    assert Settings.load(**{name: " sk-1\r\n"}).require(name) == "sk-1"
    assert getattr(Settings.load(**{name: "\n"}), name) is None
    for bad in ("sk-1\n2", "“sk-1”"):
        with pytest.raises(UserError, match=f"^SEARCH_O1_{name.upper()} is not valid: it holds a character"):
            Settings.load(**{name: bad})


@pytest.mark.parametrize(
    ("url", "key"),
    [
        *((f"{stem}url", f"{stem}api_key") for stem in ("", "model_", "reader_model_", "tavily_", "jina_")),
        ("model_url", "reader_model_api_key"),
    ],
)
def test_a_login_in_a_url_and_a_bearer_key_exclude_each_other(url, key):
    with pytest.raises(UserError, match=f"SEARCH_O1_{url.upper()} holds a login and SEARCH_O1_{key.upper()}"):
        Settings.load(**{url: "http://me:pw@a.example", key: "sk-1"})


def test_the_clients_own_arguments_are_checked_too(monkeypatch, tmp_path):
    monkeypatch.setenv("SEARCH_O1_HOME", str(tmp_path))
    with pytest.raises(UserError, match="API_KEY is not valid"):
        Client(api_key="sk-1\n2")


@pytest.mark.parametrize("name", [*KEYS, "database_url", "redis_url"])
def test_a_log_line_shows_no_secret_in_its_message_or_traceback(name):
    settings = Settings(**{"api_key": "sk-1", name: "sk-1-secret"})
    error = ValueError("Bearer sk-1-secret")
    record = logging.makeLogRecord({"msg": "Sent %s", "args": ("sk-1-secret",), "exc_info": (ValueError, error, None)})
    line = json.loads(JsonLines("searcher", settings).format(record))
    assert line["message"] == "Sent [redacted]\nValueError: Bearer [redacted]"
