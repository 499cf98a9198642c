import base64
import json
import pickle
import socket
import sys
import zlib
from dataclasses import replace
from fractions import Fraction

import pytest

from search_o1.errors import UserError
from search_o1.evaluation import programs
from search_o1.evaluation.sandbox import Sandbox
from search_o1.evaluation.tables import Row

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap needs Linux")

HALVES = {"public_test_cases": json.dumps([{"input": "1 4\n", "output": "0.5\n2\n", "testtype": "stdin"}])}
PAIRS = {"public_test_cases": [{"input": '[2, 1]\n"a"', "output": '[1, "a"]', "testtype": "functional"}]}
HELPED = """class Solution:
    def least(self, a, b): return min(a, b)
    def pair(self, numbers: List[int], name):
        print("debugging")
        return self.least(*numbers), name"""


@pytest.fixture(scope="module")
def sandbox():
    try:
        return Sandbox.checked()
    except UserError as error:
        if "namespace" in str(error).partition("It needs")[0]:
            pytest.skip(f"This kernel forbids user namespaces: {error}")
        raise


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


@pytest.mark.parametrize(
    ("cells", "code", "failure"),
    [
        (HALVES, "for n in input().split(): print(int(n) / 2, '')\nexit()", ""),
        (HALVES, "import numpy\nif __name__ == '__main__': print(*numpy.loadtxt(open(0)) / 2, sep='\\n')", ""),
        (HALVES, "from threading import Thread\nThread(target=print, args=['.5\\n2']).start()", ""),
        (HALVES, "print(0.5)", "Test 1: wrong answer"),
        (HALVES, "print('half\\n2')", "Test 1: wrong answer"),
        (HALVES, "print('0.5\\n2'); 1 / 0", "Test 1: ZeroDivisionError: division by zero"),
        (
            HALVES | {"private_test_cases": packed('[{"input": "", "output": "1"}]')},
            "print('.5\\n2')",
            "Test 2: wrong answer",
        ),
        (PAIRS, HELPED, ""),
        (PAIRS, "def pair(numbers, name): return [min(numbers), name]", ""),
        (PAIRS | {"metadata": '{"func_name": "b"}'}, "def a(x, y): return 0\ndef b(x, y): return 1, y", ""),
        (PAIRS, HELPED.replace("min(", "max("), "Test 1: wrong answer"),
        (PAIRS, "exit()", "Test 1: wrong answer"),
        (PAIRS, "", "No program."),
    ],
)
def test_right_and_wrong_programs_get_the_right_verdict(sandbox, cells, code, failure):
    assert programs.failure(sandbox, code, Row("here", cells)) == failure


def test_private_tests_are_never_unpickled_into_objects():
    with pytest.raises(UserError, match=r"here: .* pickled code"):
        programs.cases(Row("here", HALVES | {"private_test_cases": packed(Fraction(1, 2))}))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("while True: pass", "time limit"),
        ("import time; time.sleep(60)", "time limit"),
        ("bytearray(3 * 2**30)", "MemoryError"),
        ("for _ in range(64): print('x' * 2**20)", "File too large"),
        ("for n in range(64): open(str(n), 'w').write('x' * 2**20)", "No space left"),
        ("import os; os.fork()", "not implemented"),
        ("open('/new', 'w')", "Read-only"),
    ],
)
def test_a_program_is_held_to_its_limits(sandbox, code, cause):
    status, message = replace(sandbox, cpu_seconds=1 if cause == "time limit" else 10).run(code, "")
    assert status and cause in message


def test_a_program_sees_no_network_files_or_settings(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("SEARCH_O1_API_KEY", "secret")
    (tmp_path / "answers.txt").write_text("42")
    look = f"import os; print(os.path.exists('{tmp_path}/answers.txt'), os.getenv('SEARCH_O1_API_KEY'))"
    assert sandbox.run(look, "") == (0, "False None\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        status, cause = sandbox.run(f"import socket; socket.socket().connect({server.getsockname()})", "")
    assert status and "OSError" in cause


def test_a_sandbox_that_cannot_start_is_refused(tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: not allowed' >&2\nexit 1\n")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"cannot start here \(bwrap: not allowed\)"):
        Sandbox.checked()
