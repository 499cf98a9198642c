// The lists of jobs and of batches.

import { get, post } from "./api.js";
import { METHODS, button, count, field, fill, filled, h, methodName, number, select, status, time } from "./dom.js";

const STATUSES = ["succeeded", "failed", "cancelled", "running", "queued"];
const ANY = ["", "Any"];

export async function jobsView({ query }) {
  const results = h("div");
  const form = h(
    "form.fields.filters",
    { role: "search" },
    field("Text", h("input", { name: "text", type: "search", placeholder: "In the question or answer" })),
    field("Status", select("status", [ANY, ...STATUSES.map((name) => [name, name])])),
    field("Method", select("method", [ANY, ...METHODS])),
    field("From", h("input", { name: "since", type: "date", max: "9999-12-30" })),
    field("To", h("input", { name: "until", type: "date", max: "9999-12-30" })),
    h("label.check", h("input", { name: "grounded", type: "checkbox", value: "false" }), "Ungrounded"),
    h("label.check", h("input", { name: "repaired", type: "checkbox", value: "true" }), "Repaired"),
    h("input", { name: "batch", type: "hidden" }),
  );
  for (const control of form.elements) {
    if (control.type === "checkbox") control.checked = query.get(control.name) === control.value;
    else control.value = query.get(control.name) ?? "";
  }

  let latest, pause;
  async function search() {
    const filter = (latest = filled(form));
    const found = await paged("jobs", withInstants(filter), jobRow, "No jobs found.").catch((error) =>
      h("p.error", { role: "alert" }, error.message),
    );
    if (filter === latest) fill(results, found);
  }
  form.onsubmit = (event) => event.preventDefault();
  form.oninput = () => {
    history.replaceState(null, "", `#/jobs?${new URLSearchParams(filled(form))}`);
    clearTimeout(pause);
    pause = setTimeout(search, 200);
  };
  await search();
  const batch = query.get("batch");
  return [h("h1", batch ? `Jobs of batch ${batch.slice(0, 8)}` : "Jobs"), form, results];
}

/** Days are the reader's own, and the last one is included. */
function withInstants({ since, until, ...filter }) {
  if (since) filter.since = new Date(`${since}T00:00`).toISOString();
  if (until) filter.until = new Date(`${until}T24:00`).toISOString();
  return filter;
}

export function jobRow(job) {
  const outcome = job.answer ?? job.error;
  return h(
    "li",
    h("a.title", { href: `#/jobs/${job.id}`, dir: "auto" }, job.question.slice(0, 300)),
    status(job.status),
    outcome && h("p.outcome", outcome.slice(0, 300)),
    h(
      "p.meta",
      time(job.created_at),
      h("span", methodName(job.method)),
      h("span", count(job.usage.searches, "search", "searches")),
      job.status === "succeeded" && !job.grounded && h("span.caution", "ungrounded"),
      job.usage.repairs && h("span.caution", "repaired"),
    ),
  );
}

export async function batchesView() {
  return [h("h1", "Batches"), await paged("batches", {}, batchRow, "No batches yet. POST /v1/batches submits one.")];
}

function batchRow({ id, created_at, counts }) {
  const present = STATUSES.filter((name) => counts[name]);
  const total = present.reduce((sum, name) => sum + counts[name], 0);
  const share = (name) => Object.assign(h(`span.${name}`), { style: `flex-grow: ${counts[name]}` });
  const tally = (name) => h("a", { href: `#/jobs?batch=${id}&status=${name}` }, `${number(counts[name])} ${name}`);
  async function cancel() {
    if (!confirm("Cancel every job of this batch that has not ended?")) return;
    row.replaceWith(batchRow(await post(`v1/batches/${id}/cancel`)));
  }
  const row = h(
    "li",
    h("a.title", { href: `#/jobs?batch=${id}` }, `Batch ${id.slice(0, 8)}`),
    counts.queued + counts.running && button("Cancel", cancel),
    h("div.shares", present.map(share)),
    h("p.meta", time(created_at), h("span", count(total, "job")), present.map(tally)),
  );
  return row;
}

/** The first page of a list, with a button for each next one. */
async function paged(name, filter, toRow, emptyNote) {
  const rows = h("ul.rows");
  const more = button("Show more", load);
  const query = new URLSearchParams(filter);
  async function load() {
    const page = await get(`v1/${name}?${query}`);
    rows.append(...page[name].map(toRow));
    query.set("cursor", page.next_cursor);
    more.hidden = page.next_cursor === null;
  }
  await load();
  return rows.children.length ? [rows, more] : h("p.empty", emptyNote);
}
