from xml.etree import ElementTree

import pytest

from search_o1.core.markers import RESULT
from search_o1.evaluation import experiment, scores, summary
from search_o1.evaluation.questions import Question
from search_o1.evaluation.report import report
from search_o1.evaluation.runs import Reply
from search_o1.evaluation.tables import Row


@pytest.mark.parametrize(
    ("answer", "golds", "em", "f1", "contains"),
    [
        ("the  Salt Ledger.", ["Ledger", "Salt ledger"], 1, 1, 1),
        ("born in Eskerby", ["Eskerby"], 0, 0.5, 1),
        ("Zu\u0308rich", ["Zürich"], 1, 1, 1),
        ("北京市", ["北京"], 0, 0.8, 1),
        ("", ["The The"], 0, 0, 0),
        ("Blur", ["The The"], 0, 0, 0),
        ("The The", ["The The"], 1, 1, 1),
    ],
)
def test_open_answers_get_their_best_score_over_the_aliases(answer, golds, em, f1, contains):
    assert scores.score(answer, golds, "qa") == {"em": em, "f1": f1, "acc": contains}


@pytest.mark.parametrize(
    ("task", "answer", "gold", "right"),
    [
        ("choice", "(a)", "A", 1),
        ("choice", "B. lead", "B", 1),
        ("choice", "A or B", "A", 0),
        ("choice", "", "A", 0),
        ("math", r"\dfrac{2}{4}", "0.5", 1),
        ("math", "25", "025", 1),
        ("math", r"\sqrt{8}", r"$2\sqrt2$", 1),
        ("math", "-3", "3", 0),
        ("math", "(1, 2]", "(1, 2)", 0),
        ("math", "", "0", 0),
    ],
)
def test_options_and_maths_are_compared_by_meaning(task, answer, gold, right):
    assert scores.score(answer, [gold], task)[scores.MAIN_METRIC[task]] == right


def test_a_recorded_answer_is_the_last_box_after_the_last_search():
    assert scores.extract(r"\boxed{1} \boxed{9\text{ km}} is {it}", "qa") == "9 km"
    assert scores.extract(rf"\boxed{{1}} {RESULT.around('x')} Hmm", "qa") == ""


def test_uncertainty_is_counted_in_the_models_own_words():
    assert scores.uncertainty(f"Wait, unlikely. {RESULT.around('perhaps')} wait; waiter") == {"wait": 2}


def test_intervals_and_paired_tests_have_their_textbook_values():
    found = summary.estimate([1] * 81 + [0] * 182)
    assert (round(found.low, 4), round(found.high, 4)) == (0.2553, 0.3662)
    assert [summary.mcnemar(*counts) for counts in ((1, 9), (9, 1), (0, 0))] == [22 / 1024, 22 / 1024, 1]
    assert 0 < summary.mcnemar(1_000, 1_200) < 0.001


def run(method, answers, text="Which?", top_k=None):
    questions = [Question(Row("", {}), text, ("A",), text + "xy"[n % 2], "") for n in range(len(answers))]
    results = experiment.scored(questions, [Reply(answer, job=f"job{n}") for n, answer in enumerate(answers)], "choice")
    return summary.Run(f"{method}@{top_k}", method, top_k, results)


def test_back_off_replaces_invalid_answers_and_never_wrong_ones():
    found = summary.summarise([run("rag", ["A", "B", "", "maybe"]), run("direct", ["B", "A", "A", "A"])], "choice")
    rag = found.runs[0]
    assert (rag.scores["em"].mean, rag.backoff["em"].mean, rag.valid) == (0.25, 0.75, 2)
    assert [group.mean for group in rag.by_domain.values()] == [0.5, 0]
    assert (found.comparisons[0].only_first, found.comparisons[0].only_second) == (1, 3)


def test_the_report_keeps_all_text_as_text_and_links_each_answer_to_its_trace():
    text = '<marquee a="1">&'
    runs = [run("rag", [text, "A"], text, top_k) for top_k in (1, 5)]
    page = report(text, runs, summary.summarise(runs, "choice"), "http://127.0.0.1:1")
    body = ElementTree.fromstring(page[page.index("<body>") : -len("</html>")])
    assert "<marquee" not in page
    assert len(body.findall("svg")) == 2
    assert [(a.text, a.get("href")) for a in body.iter("a")][1:3] == [
        (text, "http://127.0.0.1:1/#/jobs/job0"),
        ("A", "http://127.0.0.1:1/#/jobs/job1"),
    ]
