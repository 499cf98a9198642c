// Where a job's time and tokens went.

import { duration, h, number } from "./dom.js";

const STAGES = { reasoned: "Reason", searched: "Search", pages_read: "Read", refined: "Refine" };

export function timeline(events) {
  // A fork's parent paid for the steps that were copied.
  const own = events.slice(events.findLastIndex(({ kind }) => kind === "forked") + 1);
  const steps = own.filter(({ kind }) => kind in STAGES);
  if (!steps.length) return null;
  const sum = (measure) => steps.reduce((total, step) => total + (measure(step) ?? 0), 0);
  const working = sum((step) => step.seconds);
  const elapsed = (new Date(events.at(-1).at) - new Date(events[0].at)) / 1000;

  let before = 0;
  function stepRow({ kind, seconds, data: { completion } }) {
    const bar = h(`span.bar.${kind}`);
    bar.style.setProperty("--from", before / working);
    bar.style.setProperty("--share", seconds / working);
    before += seconds;
    return row(STAGES[kind], bar, seconds, completion?.prompt_tokens, completion?.output_tokens);
  }
  const tokens = ["prompt_tokens", "output_tokens"].map((name) => sum((step) => step.data.completion?.[name]));
  const headings = ["Step", "Time", "In", "Out"].map((text, n) => h("th", { scope: "col", colSpan: n ? 1 : 2 }, text));
  return [
    h("h2.label", "Time and tokens"),
    h(
      "table.timeline",
      h("thead", h("tr", headings)),
      h("tbody", steps.map(stepRow), row("Other", null, Math.max(0, elapsed - working))),
      h("tfoot", row("Total", null, elapsed, ...tokens)),
    ),
  ];
}

function row(name, bar, seconds, tokensIn, tokensOut) {
  const figures = [duration(seconds), tokensIn && number(tokensIn), tokensOut && number(tokensOut)];
  return h("tr", h("th", { scope: "row" }, name), h("td.track", bar), figures.map((text) => h("td", text)));
}
