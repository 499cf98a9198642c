// The parts that views are built from. Strings become text nodes; only `prose` takes HTML, and only the gateway's.

import { post } from "./api.js";

const asIs = { createHTML: (html) => html };
const rendered = globalThis.trustedTypes?.createPolicy("rendered", asIs) ?? asIs;

/** h("a.brand", { href }, "text", child). Properties are optional, and false, null or "" children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

/** Markdown and formulas. It shows as plain text at first, and stays so if the gateway cannot render it. */
export function prose(text) {
  const node = h("div.prose", { dir: "auto" }, h("p.plain", text));
  post("render", { text }).then((html) => (node.innerHTML = rendered.createHTML(html)), console.warn);
  return node;
}

/** A disclosure that builds its content when it is opened, because one trace can hold megabytes. */
export function fold(summary, build) {
  const body = h("div");
  const ontoggle = ({ target }) => fill(body, target.open && build());
  return h("details", { ontoggle }, h("summary", summary), body);
}

export function dialog(title, ...content) {
  const close = h("button", { onclick: () => node.close() }, "Close");
  const node = h("dialog", { ariaLabel: title, closedBy: "any" }, h("header", h("h2", title), close), content);
  node.onclose = () => node.remove();
  document.querySelector("main").append(node);
  node.showModal();
}

/** An event handler that ignores a second press while it works, and shows its failure beside the control. */
export function action(work) {
  const failure = h("p.error", { role: "alert" });
  return async (event) => {
    const control = event.currentTarget;
    event.preventDefault();
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    failure.remove();
    await work(control).catch((error) => control.after(fill(failure, error.message)));
    control.ariaBusy = null;
  };
}

export const button = (label, work) => h("button", { type: "button", onclick: action(work) }, label);
export const field = (label, control) => h("label", h("span", label), Object.assign(control, { ariaLabel: label }));
export const verbatim = (text) => h("pre", { tabIndex: 0 }, text);
export const status = (name) => h(`span.status.${name}`, name);

/** `options` maps each value to its label. */
export function select(name, options) {
  return h("select", { name }, [...options].map(([value, label]) => h("option", { value }, label)));
}

/** A form's fields, less the empty ones. */
export const filled = (form) => Object.fromEntries([...new FormData(form)].filter(([, value]) => value.trim()));

/** Where a page came from. Only a web address becomes a link. */
export function address(url) {
  const shown = url.replace(/^(https?|collection):\/\//, "");
  return /^https?:\/\//.test(url) ? h("a.address", { href: url, target: "_blank" }, shown) : h("span.address", shown);
}

export const number = (value) => value.toLocaleString("en");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;

export function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${(seconds / 60).toFixed(1)} min`;
}

export function time(iso) {
  return h("time", { dateTime: iso }, new Date(iso).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));
}

export const METHODS = [
  ["search-o1", "Search-o1"],
  ["direct", "Direct"],
  ["rag", "RAG"],
  ["ragent", "RAG agent"],
];
export const methodName = (method) => new Map(METHODS).get(method);
