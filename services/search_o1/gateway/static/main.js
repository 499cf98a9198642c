// Signing in, and choosing the view for the address.

import { key } from "./api.js";
import { askView } from "./ask.js";
import { field, fill, h } from "./dom.js";
import { jobView } from "./job.js";
import { batchesView, jobsView } from "./lists.js";

const ROUTES = [
  [/^\/?$/, askView],
  [/^\/jobs$/, jobsView],
  [/^\/jobs\/([\w-]+)$/, jobView],
  [/^\/batches$/, batchesView],
];

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let visit = new AbortController();

async function route() {
  if (location.hash.startsWith("#key=")) {
    key.set(location.hash.slice("#key=".length));
    history.replaceState(null, "", "#/");
  }
  if (!key.get()) return signOut();
  const signal = leave();
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  const [pattern, view] = ROUTES.find(([pattern]) => pattern.test(path)) ?? [];
  nav.hidden = false;
  for (const link of nav.querySelectorAll("a")) {
    link.ariaCurrent = link.hash.split("/")[1] === (path.split("/")[1] ?? "") ? "page" : null;
  }
  const content = view
    ? await view({ id: path.match(pattern)[1], query: new URLSearchParams(query), signal, reload: route }).catch(failed)
    : failed(new Error("There is no such page."));
  if (!signal.aborted) show(content);
}

function leave() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

function show(content) {
  fill(main, content);
  document.title = `${main.querySelector("h1").textContent.slice(0, 80)} · search-o1`;
  scrollTo(0, 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

function failed(error) {
  const again = h("button", { onclick: route }, "Try again");
  return h("section.narrow", h("h1", "This page cannot be shown"), h("p.error", { role: "alert" }, error.message), again);
}

function signOut(cause) {
  leave();
  key.forget();
  nav.hidden = true;
  const input = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const onsubmit = (event) => {
    event.preventDefault();
    key.set(input.value.trim());
    route();
  };
  show(
    h(
      "form.narrow.card",
      { onsubmit },
      h("h1", "Sign in"),
      h("p.muted", h("code", "search-o1 up"), " prints a key, and ", h("code", "search-o1 keys"), " makes more."),
      field("API key", input),
      cause && h("p.error", { role: "alert" }, cause),
      h("button.primary", "Sign in"),
    ),
  );
}

document.querySelector("#sign-out").onclick = () => signOut();
addEventListener("signed-out", ({ detail }) => key.get() && signOut(detail));
addEventListener("hashchange", route);
route();
