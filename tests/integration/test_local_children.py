import os
import signal
import subprocess
import sys
import time

import pytest

from search_o1.errors import UserError
from search_o1.local import child as children
from search_o1.local.child import Child
from search_o1.local.supervisor import supervised


def shell(script, folder, **options):
    return Child("tiny", ["/bin/sh", "-c", script], folder, {"PATH": os.defpath}, options={"cwd": folder}, **options)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_child_that_dies_is_restarted(tmp_path, capsys):
    with shell("exec sleep 600", tmp_path) as child, supervised([child]):
        first = child.process
        first.kill()
        eventually(lambda: child.process is not first and child.running)
    assert not child.running
    assert "tiny was killed by signal 9. Restarting it." in capsys.readouterr().err


def test_a_child_that_cannot_start_is_one_line_with_its_last_words(tmp_path):
    with pytest.raises(UserError, match=r"^tiny ended with status 3 \(no luck\)\. See .*tiny\.log\.$"):
        shell("echo first; echo no luck; exit 3", tmp_path, ready=lambda: False).start()


def test_a_child_that_ignores_the_signal_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(children, "GRACE_SECONDS", 0.1)
    with shell("trap '' TERM; touch deaf; sleep 600", tmp_path, ready=(tmp_path / "deaf").exists) as child:
        pass
    assert child.process.returncode == -signal.SIGKILL


def test_a_child_stops_when_its_parent_is_killed(tmp_path):
    script = "trap 'touch stopped; exit' TERM; touch started; sleep 600 & wait"
    parent = f"""
import os, pathlib
from search_o1.local.child import Child
Child("tiny", ["/bin/sh", "-c", {script!r}], pathlib.Path(), os.environ, ready=pathlib.Path("started").exists).start()
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", parent], cwd=tmp_path).returncode == -signal.SIGKILL
    eventually((tmp_path / "stopped").exists)


def test_a_long_log_is_set_aside_while_the_child_writes_on(tmp_path, monkeypatch):
    monkeypatch.setattr(children, "LOG_BYTES", 10)
    script = "echo a long first line; until [ -e go ]; do sleep 0.02; done; echo next; sleep 600"
    with shell(script, tmp_path) as child, supervised([child]):
        eventually(lambda: (tmp_path / "tiny.log.1").exists() and not child.log.stat().st_size)
        (tmp_path / "go").touch()
        eventually(lambda: child.log.read_text() == "next\n")
    assert (tmp_path / "tiny.log.1").read_text() == "a long first line\n"
