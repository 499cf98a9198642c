// Asking a question.

import { get, post } from "./api.js";
import { METHODS, action, field, filled, h, select } from "./dom.js";
import { jobRow } from "./lists.js";

const TASKS = [
  ["qa", "Short answer"],
  ["choice", "Multiple choice"],
  ["math", "Mathematics"],
  ["code", "Code"],
];

export async function askView() {
  const [collections, { jobs }] = await Promise.all([get("v1/collections"), get("v1/jobs?limit=5")]);
  const question = h("textarea", {
    name: "question",
    ariaLabel: "Question",
    placeholder: "Which river runs through the birthplace of Marie Curie?",
    required: true,
    autofocus: true,
    rows: 3,
    onkeydown(event) {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) question.form.requestSubmit();
    },
  });
  const options = h(
    "div.fields",
    field("Search", select("collection", [["", "The web"], ...collections.map(({ name }) => [name, name])])),
    field("Method", select("method", METHODS)),
    field("Task", select("task", TASKS)),
    h("button.primary", { title: "Ctrl+Enter" }, "Ask"),
  );
  return h(
    "section.ask",
    h("h1", "Ask a question"),
    h("p.muted", "The model reasons, and searches when it lacks a fact. You can check every step."),
    h("form.card", { onsubmit: action(submit) }, question, options),
    jobs.length && [h("h2.label", "Recent"), h("ul.rows", jobs.map(jobRow))],
  );
}

async function submit(form) {
  const job = await post("v1/jobs", { question: "", ...filled(form) });
  location.hash = `/jobs/${job.id}`;
}
