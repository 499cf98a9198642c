// One job: its answer and citations, then how it got there.

import { follow, get, getFile, post } from "./api.js";
import { Chain } from "./chain.js";
import { address, button, count, fill, fold, h, methodName, prose, status, time, verbatim } from "./dom.js";
import { showCitation } from "./sources.js";
import { timeline } from "./timeline.js";

const LONG_QUESTION_CHARS = 200;
const LONG_REPLY_CHARS = 700;

export async function jobView({ id, signal, reload }) {
  const path = `v1/jobs/${id}`;
  let { job, events } = await get(`${path}/trace`);
  const chain = new Chain(job, events);
  const [facts, outcome, audit, spent] = [h("div.meta"), h("div", { ariaLive: "polite" }), h("section"), h("section")];
  const ended = () => !["queued", "running"].includes(job.status);
  const change = (label, verb) => button(label, () => post(`${path}/${verb}`).then(reload));

  function draw() {
    const control = ended() ? job.status !== "succeeded" && change("Retry", "retry") : change("Cancel", "cancel");
    fill(facts, describe(job, events), control);
    fill(outcome, job.status === "succeeded" && answer(job, events), job.error && h("p.error", job.error));
    fill(spent, timeline(events));
    fill(audit, ended() && verification(job, path));
    if (ended()) chain.end();
  }

  async function watch() {
    for await (const [kind, data] of follow(id, events.length, signal)) {
      if (kind === "text") chain.write(data);
      else if (kind === "online" || kind === "offline") chain.showActivity(kind === "online");
      else if (kind === "end") job = data;
      else {
        events.push(data);
        chain.add(data);
        fill(spent, timeline(events));
      }
      const wakes = job.status === "queued" && !["online", "offline"].includes(kind);
      if (wakes) job.status = "running";
      if (wakes || kind === "started" || kind === "end") draw();
    }
  }

  draw();
  if (!ended()) {
    watch().catch((error) => {
      chain.end();
      fill(outcome, h("p.error", error.message));
    });
  }
  return h(
    "article.job",
    h("header", question(job.question), facts),
    h("div", outcome, h("h2.label", "Reasoning"), chain.node),
    h("aside", audit, spent),
  );
}

function question(text) {
  if (text.length <= LONG_QUESTION_CHARS && !/[\n$\\`]/.test(text)) return h("h1", { dir: "auto" }, text);
  return [h("h1.label", "Question"), h("div.question", { tabIndex: 0 }, prose(text))];
}

function describe(job, events) {
  const { collection } = events[0].data.request;
  const model = events.findLast(({ kind }) => kind === "started")?.data.model.name;
  return [
    status(job.status),
    time(job.created_at),
    [methodName(job.method), model, collection && `in ${collection}`].map((text) => text && h("span", text)),
    job.batch_id && h("a", { href: `#/jobs?batch=${job.batch_id}` }, "Batch"),
    job.parent_id && h("a", { href: `#/jobs/${job.parent_id}` }, "Parent job"),
  ];
}

function answer(job, events) {
  const { answer, text, citations } = job;
  const caution = !job.grounded
    ? "Ungrounded: no quote supports this answer."
    : !job.answer_quoted && "The answer itself is not in any of these quotes.";
  return h(
    "section.answer.card",
    h("h2.label", "Answer"),
    job.task === "code" ? verbatim(answer) : h("div.short", job.task === "math" ? prose(`\\(${answer}\\)`) : answer),
    text !== answer && (text.length > LONG_REPLY_CHARS ? fold("Full reply", () => prose(text)) : prose(text)),
    citations.length && h("ol.citations", { ariaLabel: "Citations" }, citations.map((c) => citation(c, events))),
    caution && h("p.caution", caution),
  );
}

function citation(cited, events) {
  return h(
    "li",
    h("button.quote", { dir: "auto", onclick: () => showCitation(cited, events) }, cited.quote),
    h("p.meta", h("span", cited.title), address(cited.url), h("span", `search ${cited.search}`)),
  );
}

function verification(job, path) {
  const verdict = h("div.verdict", h("p.muted", `Checking ${count(job.events, "event")}…`));
  const say = (look, title, detail) => fill(verdict, h(`strong.${look}`, title), h("p.muted", detail));
  get(`${path}/verify`).then(
    ({ ok, detail }) => say(ok ? "succeeded" : "failed", ok ? "The trace verifies" : "The trace does not verify", detail),
    (error) => say("cancelled", "The trace was not checked", error.message),
  );
  // The gateway's own bytes: parsed and written again, 1.0 would become 1 and the hashes would no longer match.
  async function download() {
    const href = URL.createObjectURL(await getFile(`${path}/trace`));
    h("a", { href, download: `trace-${job.id}.json` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const head = h("code.hash", { title: "The hash of the last event" }, job.head);
  return [h("h2.label", "Audit"), verdict, head, button("Download trace", download)];
}
