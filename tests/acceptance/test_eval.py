import json

from tests.support.world import answer, question


def write_questions(path, numbers):
    path.write_text("question,answer\n" + "".join(f"{question(n)},{answer(n)}\n" for n in numbers))
    return path


def test_methods_are_compared_on_the_same_questions(cli, n, tmp_path):
    file = write_questions(tmp_path / "firms.csv", range(n, n + 3))
    result = cli("eval", file, "--method", "direct", "--method", "search-o1", "--out", tmp_path / "out")
    print(result.stdout, result.stderr)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert [run["scores"]["em"]["mean"] for run in summary["runs"]] == [0, 1]
