// Talks to the server.

import { toast } from "./dom.js";

const RETRY_MS = 1000;

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([key, value]) => [value ?? []].flat().map((each) => [key, each]));
  return `api/${path}${pairs.length ? `?${new URLSearchParams(pairs)}` : ""}`;
}

const setOffline = (offline) => (document.getElementById("offline").hidden = !offline);

async function request(url, options) {
  const headers = { "Doggedly-Key": localStorage.pageKey ?? "", ...options?.headers };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    setOffline(true);
    throw new Refusal(0, "The dashboard's server does not answer.");
  });
  setOffline(false);
  const body = await response.json().catch(() => null);
  if (response.status === 401) dispatchEvent(new Event("signed-out"));
  if (!response.ok) throw new Refusal(response.status, body?.detail ?? `The server answered ${response.status}.`);
  return body;
}

export const get = (path, query) => request(address(path, query));

export const post = (path, body = {}) =>
  request(address(path), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });

export const runPath = (run, rest) => `runs/${encodeURIComponent(run)}/${rest}`;

export async function signIn(token) {
  localStorage.pageKey = (await post("login", { token })).key;
}

/** Sends an answer or an order, and says that it went. */
export async function send(path, body, done) {
  try {
    const receipt = await post(path, body);
    toast(receipt.taken === false ? "Sent. No worker has taken it yet, and Temporal keeps it until one does." : done);
    return receipt;
  } finally {
    setTimeout(() => dispatchEvent(new Event("acted")));
  }
}

/** The same with `controls` disabled meanwhile. If it is refused, it says why and gives null. */
export async function act(controls, path, body, done) {
  controls.disabled = true;
  try {
    return await send(path, body, done);
  } catch (error) {
    toast(error.message, "bad");
    return null;
  } finally {
    controls.disabled = false;
  }
}

/** Calls `load` now, every few seconds, and on request, but never twice at once or in quick succession. */
export function poll(load, signal, { every = 4000, pause = 100 } = {}) {
  let busy = false;
  let again = false;
  async function refresh() {
    again = true;
    if (busy) return;
    busy = true;
    while (again && !signal.aborted) {
      again = false;
      await load().catch((error) => error instanceof Refusal || reportError(error));
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
    busy = false;
  }
  const timer = setInterval(refresh, every);
  signal.addEventListener("abort", () => clearInterval(timer));
  addEventListener("acted", refresh, { signal });
  refresh();
  return refresh;
}

/** Follows a run's rows from the cursor `after`, through drops and restarts. */
export function follow(run, { after, visit, onRow, onCursor, signal }) {
  let source;
  let timer;
  function close() {
    clearTimeout(timer);
    source?.close();
  }
  function open() {
    close();
    // A browser has six connections for a server, so a hidden page gives up its own.
    if (signal.aborted || document.hidden) return;
    source = new EventSource(address(runPath(run, "stream"), { after, visit, key: localStorage.pageKey }));
    source.onopen = () => setOffline(false);
    source.addEventListener("row", (event) => {
      after = Number(event.lastEventId);
      onRow(JSON.parse(event.data));
    });
    source.addEventListener("cursor", (event) => {
      after = Number(event.lastEventId);
      onCursor(after);
    });
    // EventSource would give up for good at a proxy's 502.
    source.onerror = () => {
      close();
      setOffline(true);
      timer = setTimeout(open, RETRY_MS);
    };
  }
  document.addEventListener("visibilitychange", open, { signal });
  signal.addEventListener("abort", close);
  open();
}
