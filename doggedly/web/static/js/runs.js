// The list of all runs.

import { get, poll } from "./api.js";
import { empty, h, prose, update } from "./dom.js";
import { ASLEEP, cost, elapsed, meter, runLink, statusPill } from "./format.js";
import { pager, searchField } from "./paging.js";
import { startButton } from "./start.js";

const PAGE = 100;
const FILTERS = {
  All: "all",
  "Needs you": "needs_you",
  Running: "running",
  Succeeded: "succeeded",
  Failed: "failed",
  Stopped: "stopped",
};
const started = new Intl.DateTimeFormat("en-GB", {
  day: "numeric",
  month: "short",
  hour: "2-digit",
  minute: "2-digit",
});
const UNFILTERED = { q: "", filter: "All", offset: 0 };
const wanted = { ...UNFILTERED };

export function runsPage(query, signal) {
  const filtered = Object.hasOwn(FILTERS, query.get("filter")) ? query.get("filter") : "All";
  Object.assign(wanted, {
    q: query.get("q") ?? "",
    filter: filtered,
    offset: Math.max(0, parseInt(query.get("offset")) || 0),
  });
  const filters = h("div.segments", { role: "group", "aria-label": "Status" });
  const list = h("div", { onkeydown: moveFocus });
  const search = searchField("Search name, agent, tag or repository", () => choose({ q: search.value }), {
    value: wanted.q,
    "aria-label": "Search runs",
    "aria-keyshortcuts": "/",
  });
  function choose(change) {
    Object.assign(wanted, { offset: 0 }, change);
    const given = new URLSearchParams(Object.entries(wanted).filter(([key, value]) => value !== UNFILTERED[key]));
    history.replaceState(null, "", given.size ? `#/?${given}` : "#/");
    refresh();
  }
  const refresh = poll(async () => {
    const found = await get("runs", {
      q: wanted.q,
      status: FILTERS[wanted.filter],
      offset: wanted.offset,
      limit: PAGE,
    });
    update(filters, [found.counts, wanted], () =>
      Object.keys(FILTERS).map((name) => filter(name, found.counts, choose)),
    );
    update(list, [found, wanted], () =>
      found.runs.length
        ? [
            found.asleep && found.counts.running > 0 && h("p.note.warn", prose(ASLEEP)),
            table(found.runs),
            pager({ ...wanted, size: PAGE, total: found.total, names: ["Newer", "Older"] }, (offset) =>
              choose({ offset }),
            ),
          ]
        : nothing(),
    );
  }, signal);
  return h("section.page", h("header.toolbar", h("h1", "Runs"), filters, search, startButton()), list);
}

function filter(name, counts, choose) {
  const options = {
    "data-key": name,
    "aria-pressed": String(name === wanted.filter),
    onclick: () => choose({ filter: name }),
  };
  return h("button", options, name, h("span.dim", counts[FILTERS[name]] ?? 0));
}

function table(runs) {
  const names = ["Run", "Status", "Goals", "Agent", "Cost", "Time", "Started"];
  return h(
    "table.runs",
    h(
      "thead",
      h(
        "tr",
        names.map((name) => h("th", name)),
      ),
    ),
    h("tbody", runs.map(row)),
  );
}

function row(run) {
  const why = run.status !== "succeeded" && run.reason;
  return h(
    "tr",
    h(
      "td",
      h("a", { href: runLink(run.id), "data-key": run.id }, run.name || run.id),
      run.tags.slice(0, 4).map((tag) => h("span.tag", tag)),
      h("div.dim.clip", h("span.mono", run.id), why && ` · ${why.slice(0, 200)}`),
    ),
    h("td", statusPill(run, run.badge, run.needs_you)),
    h(
      "td",
      run.goals_total > 0 &&
        h("div.progress", meter(run.goals_done / run.goals_total, "good"), `${run.goals_done}/${run.goals_total}`),
    ),
    h("td", run.agent, h("div.dim", run.strategy)),
    h("td", run.sessions > 0 && cost(run.usage)),
    h("td", run.started_at && elapsed(run.started_at, run.ended_at)),
    h("td.dim", run.started_at && started.format(new Date(run.started_at))),
  );
}

function nothing() {
  if (wanted.q || wanted.filter !== "All") return empty("No run fits", "Try other words, or another status.");
  return empty("No runs yet", 'Start one in your repository: `doggedly run --prompt "…" --check "pytest -q"`');
}

function moveFocus(event) {
  const step = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
  const link = step && event.target.closest("tr")?.[step]?.querySelector("a");
  if (!link) return;
  event.preventDefault();
  link.focus();
}
