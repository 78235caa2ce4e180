// The attempts, visits or calls of the selected node, or of the whole run.

import { get, runPath } from "./api.js";
import { h, update } from "./dom.js";
import { elapsed, words } from "./format.js";
import { loader, pager, searchField } from "./paging.js";

const PAGE = 100;
const SEARCH_FROM = 12;
const NAMES = { goals: "Attempts", states: "Visits", phases: "Calls" };

function statusOf(visit, ended) {
  if (visit.open && !ended) return "active";
  if (visit.failed) return "failed";
  return visit.kind !== "state" && ["accepted", "completed", "succeeded"].includes(visit.outcome) ? "done" : "visited";
}

export function visitsPanel({ run, chosen, choose }) {
  const [head, list, foot] = [h("header"), h("div.items"), h("div")];
  const search = searchField("Search by name or outcome", () => turn(0), { hidden: true });
  let [state, node, offset] = [null, null, 0];

  const turn = (to) => show(state, (offset = to));

  function item(visit) {
    const id = String(visit.first);
    const selected = id === chosen.visit;
    const tab = chosen.tab === "Changes" ? "Changes" : "Transcript";
    return h(
      "button.item",
      { "data-key": id, "aria-pressed": String(selected), onclick: () => choose({ visit: selected ? null : id, tab }) },
      h("i.dot", { class: statusOf(visit, state.run.ended_at) }),
      h("span.clip", visit.kind === "call" ? visit.label : [visit.node, h("span.dim", ` ${visit.label}`)]),
      h("span.dim.clip", visit.outcome !== "completed" && words(visit.outcome)),
      h("span.dim", elapsed(visit.started_at, visit.ended_at)),
    );
  }

  const load = loader((found) => {
    const goal = state.run.goals.find((each) => each.id === node);
    search.hidden = !search.value && found.total < SEARCH_FROM;
    update(list, [found, node, chosen.visit], () => [
      goal && h("p.about", goal.description, goal.check && h("code", goal.check)),
      found.visits.toReversed().map(item),
      !found.total && h("p.about", search.value ? "None fits." : "None yet."),
    ]);
    const place = { offset, size: PAGE, total: found.total, names: ["Newer", "Older"] };
    update(foot, place, () => pager(place, turn));
  });

  function show(latest) {
    state = latest;
    if (node !== chosen.node) [node, offset, search.value] = [chosen.node, 0, ""];
    const clear = { "aria-keyshortcuts": "Escape", onclick: () => choose({ node: null, visit: null }) };
    update(head, [state.graph.kind, node], () => [
      h("h2.clip", NAMES[state.graph.kind], node && ` of ${node}`),
      node && h("button.quiet", clear, "Show all"),
    ]);
    const query = { node, q: search.value, offset, limit: PAGE };
    load([query, state.run.cursor, chosen.visit], () => get(runPath(run, "visits"), query));
  }

  return { element: h("section.visits", head, search, list, foot), show };
}
