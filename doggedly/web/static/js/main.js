// Signs in, and shows the page that the address names.

import { get, poll, post, signIn } from "./api.js";
import { closeDialog } from "./dialog.js";
import { fill, h, prose, toast } from "./dom.js";
import { forgetAll } from "./drafts.js";
import { runLink, tick } from "./format.js";
import { inboxPage } from "./inbox.js";
import { runPage } from "./run.js";
import { runsPage } from "./runs.js";

const main = document.querySelector("main");
const signOutButton = document.getElementById("sign-out");
let page = new AbortController();

function leave() {
  closeDialog();
  page.abort();
  page = new AbortController();
  return page.signal;
}

async function route() {
  const handed = new URLSearchParams(location.hash.slice(1));
  if (handed.has("token")) {
    history.replaceState(null, "", handed.has("run") ? runLink(handed.get("run")) : "#/");
    const refusal = await signIn(handed.get("token")).catch((error) => error);
    // The browser may be signed in already.
    if (refusal && !(await get("inbox").catch(() => null))) return askForToken(refusal.message);
  }
  const signal = leave();
  signOutButton.hidden = false;
  const [path, query] = location.hash.slice(1).split("?");
  const run = path.match(/^\/runs\/([\w.-]+)$/)?.[1];
  const inbox = path === "/inbox";
  document.getElementById("to-runs").ariaCurrent = inbox ? null : "page";
  document.getElementById("to-inbox").ariaCurrent = inbox ? "page" : null;
  const wanted = new URLSearchParams(query);
  fill(main, run ? runPage(run, wanted, signal) : inbox ? inboxPage(signal) : runsPage(wanted, signal));
  poll(() => countWaiting(run ?? (inbox ? "Inbox" : "Runs"), signal), signal);
}

async function countWaiting(title, signal) {
  const { length } = await get("inbox");
  fill(document.getElementById("waiting"), length || "");
  if (!signal.aborted) document.title = `${length ? `(${length}) ` : ""}${title} · Doggedly`;
}

function askForToken(reason) {
  leave();
  signOutButton.hidden = true;
  const token = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "aria-label": "Token",
  });
  const problem = h("p.bad", { role: "alert" }, reason);
  function onsubmit(event) {
    event.preventDefault();
    signIn(token.value).then(route, (error) => fill(problem, error.message));
  }
  const hint =
    "Paste the token: `DOGGEDLY_WEB_TOKEN` if you set it, or else the file `web-token` in the Doggedly home.";
  fill(
    main,
    h(
      "form.sign-in",
      { onsubmit },
      h("h1", "Sign in"),
      h("p", prose(hint)),
      token,
      h("button.primary", "Sign in"),
      problem,
    ),
  );
  token.focus();
}

async function signOut() {
  await post("logout").catch(() => toast("The server does not answer. This browser is signed out all the same."));
  forgetAll();
  fill(document.getElementById("waiting"));
  askForToken();
}

function switchTheme() {
  const dark = matchMedia("(prefers-color-scheme: dark)").matches;
  const wanted = (localStorage.theme ?? (dark ? "dark" : "light")) === "dark" ? "light" : "dark";
  if ((wanted === "dark") === dark) localStorage.removeItem("theme");
  else localStorage.theme = wanted;
  applyTheme();
}

const applyTheme = () => (document.documentElement.style.colorScheme = localStorage.theme ?? "");

/** An element says which key reaches it, in aria-keyshortcuts. */
function shortcut(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, dialog")) return;
  const target = main.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  target.focus();
  target.click();
}

document.getElementById("theme").addEventListener("click", switchTheme);
addEventListener("hashchange", route);
addEventListener("signed-out", () => main.querySelector(".sign-in") || askForToken());
signOutButton.addEventListener("click", signOut);
addEventListener("keydown", shortcut);
setInterval(tick, 1000);
applyTheme();
route();
