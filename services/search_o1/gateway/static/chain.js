// The chain of reasoning, built one event at a time, so that a live job and an ended one look the same.

import { post } from "./api.js";
import { action, count, dialog, field, fill, filled, fold, h, prose, verbatim } from "./dom.js";
import { hitList, passageList } from "./sources.js";

const LONG_THOUGHT_CHARS = 1500;
const ASKING = /(<\|begin_(search_query|of_query|url)\|>|<search>).*/s;
const BEGUN_FOR_THE_MODEL = /(<\|begin_\w+\|>|<search>|\\boxed\{|```python\n)$/;
const ACTIVITY_AFTER = {
  submitted: "Waiting for its turn",
  resumed: "Waiting for its turn",
  asked: "Searching",
  searched: "Fetching pages",
  pages_read: "Reading pages",
  refined: "Reading pages",
  started: "Reasoning",
  found: "Reasoning",
  reasoned: "Reasoning",
};

export class Chain {
  #job;
  #events;
  #search = null;
  #searches = 0;
  #written = "";
  #doing = "";
  #draft = h("p.prose.plain");
  #activity = h("p.activity", { role: "status" });
  #live = h("li.live", this.#draft, this.#activity);
  node = h("ol.chain", this.#live);

  constructor(job, events) {
    this.#job = job;
    this.#events = events;
    events.forEach((entry) => this.add(entry));
  }

  add({ kind, seq, data }) {
    this.#written = this.#draft.textContent = "";
    this.#doing = ACTIVITY_AFTER[kind] ?? this.#doing;
    this.showActivity(true);
    switch (kind) {
      case "reasoned":
        return this.#append(thought(data.completion));
      case "asked":
        this.#searches = data.search;
        return this.#open(`Search ${data.search}`, data.query);
      case "searched": {
        const search = this.#searches;
        const from = h("p.meta", `From ${data.provider}`, data.cached && ", cached");
        return this.#detail(count(data.hits.length, "hit"), () => [from, hitList(data.hits, search, this.#events)]);
      }
      case "pages_read":
        return this.#search ?? this.#open("Opened", count(data.pages.length, "page"));
      case "refined":
        this.#detail("Reader’s analysis", () => prose(withoutThinkTags(data.completion.output)));
        return this.#detail("Exact prompt", () => exchange(data.completion));
      case "found":
        return this.#found(seq, data);
      case "repaired":
        return this.#note("Repaired", data.note);
      case "degraded":
        return this.#note("Degraded", data.note);
      case "overflowed":
        return this.#note("Prompt too long", data.cause);
      case "retried":
        return this.#note("Retried", data.cause);
      case "failed":
        return this.#note("Failed", data.cause);
      case "cancelled":
        return this.#note("Cancelled", "The job was stopped here.");
      case "resumed":
        return this.#note("Resumed", "The job went on from its last good step.");
      case "forked":
        return this.#note("Forked", "The steps above are copies of the parent job’s.");
    }
  }

  /** Reasoning as it is written. The next event replaces it. */
  write(text) {
    this.#written += text;
    this.#draft.textContent = spoken(this.#written);
  }

  showActivity(online) {
    fill(this.#activity, online ? this.#doing : "The connection was lost. Trying again");
  }

  end() {
    this.#live.remove();
  }

  #append(step) {
    this.#live.before(step);
  }

  #open(label, query) {
    const [finding, details] = [h("div.finding"), h("div.details")];
    const heading = h("h3", h("span.label", label), h("span", { dir: "auto" }, query));
    this.#search = { finding, details };
    this.#append(h("li.search", h("div.card", heading, finding, details)));
  }

  #detail(summary, build) {
    this.#search.details.append(fold(summary, build));
  }

  #note(label, text) {
    const note = h("p.note", h("strong", label), " ", text);
    if (this.#search) this.#search.finding.append(note);
    else this.#append(h("li", note));
  }

  #found(seq, { search, query, finding, shown }) {
    if (!this.#search) this.#open(`Search ${search}, corrected`, query);
    const { details } = this.#search;
    if (shown.length) {
      const passages = fold(`${count(shown.length, "passage")} shown`, () => passageList(shown));
      details.insertBefore(passages, details.children[1] ?? null);
    }
    if (this.#job.method === "search-o1") {
      const onclick = () => offerFork(this.#job, seq, finding);
      this.#search.finding.append(prose(finding));
      details.append(h("button.quiet", { onclick }, "Correct and fork"));
    } else {
      this.#detail("What the model was given", () => verbatim(finding));
    }
    this.#search = null;
  }
}

const withoutThinkTags = (text) => text.replace(/<\/?think>/g, "\n").trim();
const spoken = (text) => withoutThinkTags(text.replace(ASKING, ""));

function thought(completion) {
  const text = spoken((completion.prompt.match(BEGUN_FOR_THE_MODEL)?.[0] ?? "") + completion.output);
  const opening = h("span.prose", text.slice(0, 300).replace(/\s+\S*$/, "…"));
  return h(
    "li.thought",
    text.length > LONG_THOUGHT_CHARS ? fold(opening, () => prose(text)) : text && prose(text),
    fold("Exact prompt and output", () => exchange(completion)),
  );
}

function exchange({ model, prompt, output, prompt_tokens, output_tokens, sampling }) {
  const settings = Object.entries(sampling).filter(([, value]) => value !== null);
  return [
    h("p.meta", h("span", model), settings.map((pair) => h("span", pair.join(" ")))),
    h("h4", `Prompt, ${count(prompt_tokens, "token")}`),
    verbatim(prompt),
    h("h4", `Output, ${count(output_tokens, "token")}`),
    verbatim(output),
  ];
}

function offerFork(job, seq, finding) {
  const text = h("textarea", { name: "finding", value: finding, required: true, autofocus: true, rows: 6 });
  const original = text.value;
  async function fork(form) {
    // A finding that is sent loses its citations, so one that was left alone is not sent.
    const request = { seq, model: filled(form).model, finding: text.value === original ? null : text.value };
    location.hash = `/jobs/${(await post(`v1/jobs/${job.id}/fork`, request)).id}`;
  }
  dialog(
    "Correct and fork",
    h(
      "form",
      { onsubmit: action(fork) },
      h("p.muted", "A new job copies the steps up to here, and goes on with your finding. This job stays as it is."),
      field("Finding", text),
      field("Model", h("input", { name: "model", placeholder: "The same model" })),
      h("button.primary", "Fork"),
    ),
  );
}
