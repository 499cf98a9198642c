// What a search found, as the trace stored it: hits, passages and pages.

import { address, dialog, h } from "./dom.js";

/** Each stored copy of a URL in one search, pages first. A hit stands in for a page that was never read. */
function copies(url, search, events) {
  const found = [];
  let current = 0;
  for (const { kind, data } of events) {
    if (kind === "asked") current = data.search;
    if (current === search) found.unshift(...(data.pages ?? data.hits ?? []).filter((copy) => copy.url === url));
  }
  return found;
}

export function showCitation({ url, title, quote, part, start, end, search, supports }, events) {
  for (const copy of copies(url, search, events)) {
    // Offsets count code points, where a string's own indices count UTF-16 units.
    const points = [...((part === "page" ? copy.text : copy.snippet) ?? "")];
    const cut = (from, to) => points.slice(from, to).join("");
    if (cut(start, end) !== quote) continue;
    const mark = h("mark", quote);
    const note = `The ${part} as search ${search} stored it. The quote supports: “${supports}”`;
    showStored({ url, title }, note, cut(0, start), mark, cut(end));
    return mark.scrollIntoView({ block: "center" });
  }
  dialog(title || url, h("p.error", "This quote is not in the stored page."));
}

function showStored({ url, title }, note, ...text) {
  dialog(
    title || url,
    h("div.about", address(url), h("p.muted", note)),
    h("div.stored.prose.plain", { tabIndex: 0, dir: "auto" }, text),
  );
}

export function hitList(hits, search, events) {
  const row = ({ url, title, snippet }) => {
    const [page] = copies(url, search, events);
    const onclick = () => showStored(page, `The page as search ${search} stored it.`, page.text);
    return h(
      "li",
      h("strong", title),
      h("p.meta", address(url), page.text && h("button.quiet", { onclick }, "Stored page")),
      h("p", { dir: "auto" }, snippet),
      page.failure && h("p.caution", `Not read (${page.failure.kind}): ${page.failure.detail}`),
    );
  };
  return h("ol.sources", hits.map(row));
}

export function passageList(passages) {
  const row = ({ url, title, part, text }) =>
    h("li", h("strong", title), h("p.meta", address(url), h("span", part)), h("p.plain", { dir: "auto" }, text));
  return h("ol.sources", passages.map(row));
}
