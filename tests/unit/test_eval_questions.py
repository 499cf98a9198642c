import csv
import gzip
import json
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from search_o1.errors import UserError
from search_o1.evaluation import questions, tables
from search_o1.evaluation.tables import Row

ONE, TWO = '{"question": "Where, roughly?", "answer": "Zürich"}', '{"question": "When?", "answer": 1850.0}'
CLEAN = 'question,answer\n"Where, roughly?",Zürich\nWhen?,1850\n'
CHOICE = {"Question": "Heaviest?", "Correct Answer": "lead\n", **{f"Incorrect Answer {n}": n - 1 for n in (1, 2, 3)}}
CONTEST = "https://artofproblemsolving.com/wiki/index.php/"


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return [questions.question(row, "qa") for row in tables.read(path)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("q.csv", CLEAN.replace("\n", "\r")),
        ("q.CSV", "Questions\n;\n QUESTION ;Answer;\n\nWhere,\xa0roughly?;Zürich;\n;;\nWhen?;1850;\n"),
        ("q.tsv", "question\tanswer\nWhere, roughly?\tZürich\nquestion\tanswer\nWhen?\t1850"),
        ("q.csv.gz", gzip.compress(CLEAN.encode())),
        ("q.json", f"\ufeff[{ONE},\n{TWO}]"),
        ("q.json", f'{{"version": 1, "data": [{ONE}, {TWO}]}}'),
        ("q.json", f"{ONE}\n{TWO}"),
        ("q.jsonl", f"\n{ONE}\r\n\r\n{{}}\n{TWO}\n"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name, content):
    found = [(question.text, question.answers) for question in read(tmp_path / name, content)]
    assert found == [("Where, roughly?", ("Zürich",)), ("When?", ("1850",))]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", CLEAN.encode("cp1252"), "line 2: this is not UTF-8"),
        ("q.csv", CLEAN + "Who, then?,Ada\n", "row 4: it has more cells"),
        ("q.csv", CLEAN + '"Who?,Ada\nWhy?,Luck\n', "row 4: a quote is unclosed"),
        ("q.csv", CLEAN + "Who?,\n", "row 4: there is no answer"),
        ("q.csv", CLEAN + ",Ada\n", "row 4: there is no question"),
        ("q.csv", CLEAN + "x" * 200_000 + ",Ada\n", "row 4: the question is longer"),
        ("q.csv", "question,Answer,answer\n", "two columns are named `answer`"),
        ("q.csv", "a,b\n1,2\n", "no header with a column named `question`"),
        ("q.jsonl", f"{ONE}\n\n{TWO[:-1]}", "line 3: this is not valid JSON"),
        ("q.jsonl", f"{ONE}\n\n7", "line 3: expected an object"),
        ("q.json", "[]", "holds no questions"),
        ("q.parquet", "not Parquet", "cannot be read"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_the_row_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path / name, content)


def test_in_a_file_of_one_column_commas_belong_to_the_question(tmp_path):
    (tmp_path / "q.csv").write_text('Question\nWho, and why; when?\n"Where, then?"\n')
    assert [row.get("question") for row in tables.read(tmp_path / "q.csv")] == ["Who, and why; when?", "Where, then?"]


@pytest.mark.parametrize(
    ("cells", "task", "answers"),
    [
        ({"golden_answers": ["Ada", "Lovelace"]}, "qa", ("Ada", "Lovelace")),
        ({"answer": "Ada", "answer_aliases": ["Lovelace"]}, "qa", ("Ada", "Lovelace")),
        ({"answer": {"value": "Ada", "aliases": ["Lovelace"]}}, "qa", ("Ada", "Lovelace")),
        ({"answers": """['Ada' "O'Neil"]"""}, "qa", ("Ada", "O'Neil")),
        ({"answer": 0}, "qa", ("0",)),
        ({"solution": "…", "answer": "[1, 2]"}, "math", ("[1, 2]",)),
        ({"url": f"{CONTEST}2023_AMC_12A", "answer": 27.0}, "math", ("27",)),
        ({**CHOICE, "Correct Choice": "C"}, "choice", ("C",)),
        ({"public_test_cases": "[{}]"}, "code", ()),
    ],
)
def test_the_columns_give_the_task_and_the_answers(cells, task, answers):
    row = Row("here", {"Question": "What?", **cells})
    assert (questions.infer_task([row]), questions.question(row, task).answers) == (task, answers)


def test_options_are_shuffled_by_the_seed_and_the_letter_follows_the_right_one():
    shuffled = [questions.question(Row("here", CHOICE), "choice", seed) for seed in range(30)]
    assert all(f"({question.answers[0]}) lead\n" in question.text for question in shuffled)
    assert {question.answers[0] for question in shuffled} == set("ABCD")
    assert questions.question(Row("there", CHOICE), "choice", 7).text == shuffled[7].text


def test_the_paper_profile_keeps_only_its_contests(tmp_path):
    contests = [{"problem": "1 + 1?", "answer": "2", "url": f"{CONTEST}{year}_AIME_I"} for year in (2023, 2024)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(contests), tmp_path / "train.parquet")
    assert [row.cells for row in questions.paper_rows(tables.read(tmp_path / "train.parquet"))] == contests[1:]
    days = ("07-31", "08-01", "11-30", "11-30", "12-01")
    rows = [Row("", {"question_content": day, "contest_date": f"2024-{day}T19:30:00"}) for day in days]
    assert [row.get("questioncontent") for row in questions.paper_rows(rows)] == ["08-01", "11-30"]


@pytest.mark.parametrize(
    ("path", "method", "limits"),
    [
        ("nq/test.jsonl", "search-o1", (5, 15, 10)),
        ("sets/triviaqa.json", "search-o1", (5, 15, 10)),
        ("inquiries/musique.json", "search-o1", (10, 15, 10)),
        ("sets/musique.json", "ragent", (5, 10, 5)),
    ],
)
def test_the_paper_profile_has_each_sets_limits(path, method, limits):
    found = questions.paper_limits(Path(path), "qa", method)
    assert (found.searches, found.turns, found.top_k) == limits


def test_exported_cells_stay_text_in_a_spreadsheet(tmp_path):
    tables.write(tmp_path / "out.csv", [{"=name": cell} for cell in ("=1+1", " @SUM(1)", "-1+1", "\tx", "-5", "a=b")])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [cell for (cell,) in csv.reader(file)] == ["'=name", "'=1+1", "' @SUM(1)", "'-1+1", "'\tx", "-5", "a=b"]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.text('ab,;"\t\n\u2028é ').map("Q{}?".format), min_size=1), st.sampled_from([".csv", ".jsonl"]))
def test_what_is_written_reads_back_the_same(tmp_path_factory, texts, suffix):
    path, rows = tmp_path_factory.getbasetemp() / f"rows{suffix}", [{"question": t, "n": json.dumps(t)} for t in texts]
    tables.write(path, rows)
    assert [row.cells for row in tables.read(path)] == rows
