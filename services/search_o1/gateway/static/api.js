// The REST API, called with the stored key. Paths are relative, so a proxy may serve the gateway under a prefix.

const RECONNECT_MS = 1000;

export const key = {
  get: () => localStorage.getItem("search-o1-key"),
  set: (value) => localStorage.setItem("search-o1-key", value),
  forget: () => localStorage.removeItem("search-o1-key"),
};

export const get = async (path) => (await send(path)).json();
export const getFile = async (path) => (await send(path)).blob();
export const post = async (path, body = {}) =>
  (await send(path, { method: "POST", body: JSON.stringify(body) }, { "Content-Type": "application/json" })).json();

async function send(path, options = {}, headers = {}) {
  // A header cannot carry every character, and a key that holds such a one is simply wrong.
  const Authorization = `Bearer ${key.get()?.replace(/[^ -~]/g, "?")}`;
  const reply = await fetch(path, { ...options, headers: { ...headers, Authorization } }).catch(() => {
    throw new Error("The gateway cannot be reached.");
  });
  if (reply.ok) return reply;
  const { detail = `The gateway answered with status ${reply.status}.` } = await reply.json().catch(() => ({}));
  if (reply.status === 401) dispatchEvent(new CustomEvent("signed-out", { detail }));
  throw Object.assign(new Error(detail), { status: reply.status });
}

/** Yields [kind, data] for a job's events after number `after`, up to "end". A lost connection yields "offline". */
export async function* follow(job, after, signal) {
  while (!signal.aborted) {
    try {
      const reply = await send(`v1/jobs/${job}/events`, { signal }, { "Last-Event-ID": after });
      yield ["online"];
      for await (const { event, id, data } of serverSentEvents(reply)) {
        if (event === "error") break;
        after = id ?? after;
        if (data) yield [event, JSON.parse(data)];
        if (event === "end") return;
      }
    } catch (error) {
      if (error.status < 500) throw error;
    }
    yield ["offline"];
    await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS));
  }
}

/** EventSource cannot send a key. The gateway writes each field on one line. */
async function* serverSentEvents(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let chunk, rest = ""; !(chunk = await reader.read()).done; ) {
    const blocks = (rest + chunk.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      yield Object.fromEntries(block.split("\n").map((line) => line.match(/^(\w*):? ?(.*)$/s).slice(1)));
    }
  }
}
