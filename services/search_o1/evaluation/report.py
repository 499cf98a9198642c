"""One HTML file with the figures, their plots and every answer. It loads nothing and runs no script."""

from collections.abc import Sequence
from html import escape
from importlib.resources import files

from search_o1.core.text import clean, shorten
from search_o1.evaluation.summary import LABELS, Estimate, Result, Run, Summary, tables

WIDTH, LEFT, RIGHT = 760, 110, 60


def report(title: str, runs: Sequence[Run], summary: Summary, gateway: str) -> str:
    metric, figures = LABELS[summary.metric], summary.runs
    colours = {method: n for n, method in enumerate(dict.fromkeys(run.method for run in runs))}
    models = sorted({model for run in figures for model in run.models})
    facts = " · ".join([f"{summary.questions} questions", f"task: {summary.task}", *models])
    bars = [(run.name, colours[run.method], run.scores[summary.metric]) for run in figures]
    parts = [f"<h1>{escape(title)}</h1><p>{escape(facts)}</p><h2>{metric}, % with 95% interval</h2>", _bars(bars)]
    if len({run.top_k for run in figures if run.top_k}) > 1 and any("@" in run.name for run in figures):
        parts += [f"<h2>{metric} by top-k</h2>", _sweep(summary, colours)]
    for heading, rows in tables(summary).items():
        parts += [f"<h2>{escape(heading)}</h2>", _table([[escape(cell) for cell in row] for row in rows], "figures")]
    answers = [["#", "Question", "Expected", *(escape(run.name) for run in runs)]]
    for number, results in enumerate(zip(*(run.results for run in runs), strict=True), 1):
        question = results[0].question
        asked = (escape(shorten(text, 300)) for text in (question.text, " | ".join(question.answers[:5])))
        answers.append([str(number), *asked, *(_answer(result, summary.metric, gateway) for result in results)])
    parts += ["<h2>Answers</h2>", "<p>Each links to its trace.</p>" * bool(gateway), _table(answers, "answers")]
    return clean(
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
        f"<title>{escape(title)}</title><style>{files(__package__).joinpath('report.css').read_text()}</style>"
        f"<body>{''.join(parts)}</body></html>"
    )


def _answer(result: Result, metric: str, gateway: str) -> str:
    reply, right = result.reply, result.scores[metric]
    text = escape(shorten(reply.answer, 120) or "no answer")
    link = f'<a href="{escape(f"{gateway}/#/jobs/{reply.job}")}">{text}</a>' if reply.job else text
    note = f"<small>{escape(cause)}</small>" if (cause := reply.error or result.failure) else ""
    return f'<b class="{"right" if right else "wrong"}">{"✓" if right else "✗"}</b> {link}{note}'


def _table(rows: list[list[str]], kind: str) -> str:
    lines = (
        f"<tr>{''.join(f'<td>{c}</td>' if n else f'<th>{c}</th>' for c in row)}</tr>" for n, row in enumerate(rows)
    )
    return f'<div class="{kind}"><table>{"".join(lines)}</table></div>'


def _bars(bars: list[tuple[str, int, Estimate]]) -> str:
    def x(share: float) -> float:
        return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)

    bottom = 32 * len(bars)
    shapes = [
        f'<path class="grid" d="M{x(tick / 100)} 0V{bottom}"/>{_text(x(tick / 100), bottom + 14, str(tick), "middle")}'
        for tick in range(0, 101, 20)
    ]
    for row, (name, colour, value) in enumerate(bars):
        y = 32 * row + 16
        shapes += [
            _text(LEFT - 10, y, name, "end"),
            f'<path class="bar c{colour}" d="M{LEFT} {y}H{x(value.mean)}"/>',
            f'<path class="interval" d="M{x(value.low)} {y - 5}v10m0 -5H{x(value.high)}m0 -5v10"/>',
            _text(x(value.high) + 8, y, f"{100 * value.mean:.1f}", "start"),
        ]
    return _svg(shapes, bottom + 28, "Each method's score")


def _sweep(summary: Summary, colours: dict[str, int]) -> str:
    top_ks = sorted({run.top_k for run in summary.runs if run.top_k})

    def y(share: float) -> float:
        return round(230 - 220 * share, 1)

    x = {k: round(60 + (k - top_ks[0]) / (top_ks[-1] - top_ks[0]) * (WIDTH - 200), 1) for k in top_ks}
    shapes = [_text(x[k], 248, str(k), "middle") for k in top_ks]
    for tick in range(0, 101, 25):
        shapes += [f'<path class="grid" d="M50 {y(tick / 100)}H{WIDTH - 130}"/>', _text(40, y(tick / 100), tick, "end")]
    for method, colour in colours.items():
        means = {run.top_k: y(run.scores[summary.metric].mean) for run in summary.runs if run.method == method}
        points = [f"{x[k]} {means.get(k, means.get(None))}" for k in top_ks]  # `direct` is a level line
        shapes += [
            f'<path class="line c{colour}" d="M{"L".join(points)}"/>',
            f'<path class="dots c{colour}" d="M{"h0M".join([*points, f"{WIDTH - 105} {20 + 22 * colour}"])}h0"/>',
            _text(WIDTH - 92, 20 + 22 * colour, method, "start"),
        ]
    return _svg(shapes, 262, "Each method's score by top-k")


def _text(x: float, y: float, text: object, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(str(text))}</text>'


def _svg(shapes: list[str], height: int, label: str) -> str:
    return f'<svg viewBox="0 0 {WIDTH} {height}" role="img" aria-label="{label}">{"".join(shapes)}</svg>'
