// The attempts, visits or calls of the selected node, or the latest of all.

import { get, runPath } from "./api.js";
import { h, update } from "./dom.js";
import { elapsed, toneOf, words } from "./format.js";

const NAMES = { goals: "Attempts", states: "Visits", phases: "Calls" };

export function visitsPanel({ run, chosen, choose }) {
  const [head, list] = [h("header"), h("div.items")];
  let asked;

  function item(visit, ended) {
    const id = String(visit.first);
    const selected = id === chosen.visit;
    const onclick = () => choose({ visit: selected ? null : id, tab: "Transcript" });
    const status = visit.open && !ended ? "active" : visit.kind === "state" ? "visited" : toneOf(visit.outcome);
    return h(
      "button.item",
      { "data-key": id, "aria-pressed": String(selected), onclick },
      h("i.dot", { class: status }),
      h("span.clip", visit.kind === "call" ? visit.label : [visit.node, h("span.dim", ` ${visit.label}`)]),
      h("span.dim.clip", visit.outcome !== "completed" && words(visit.outcome)),
      h("span.dim", elapsed(visit.started_at, visit.ended_at)),
    );
  }

  return {
    element: h("section.visits", head, list),
    async show(state) {
      const { node } = chosen;
      const clear = h(
        "button.quiet",
        { "aria-keyshortcuts": "Escape", onclick: () => choose({ node: null, visit: null }) },
        "Show all",
      );
      update(head, [state.graph.kind, node], () => [
        h("h2.clip", NAMES[state.graph.kind], node && ` of ${node}`),
        node && clear,
      ]);
      const question = JSON.stringify([state.run.cursor, node, chosen.visit]);
      if (question === asked) return;
      asked = question;
      const found = await get(runPath(run, "visits"), { node }).catch(() => (asked = null));
      if (asked !== question) return;
      const goal = state.run.goals.find((each) => each.id === node);
      update(list, [found, node, chosen.visit], () => [
        goal && h("p.about", goal.description, goal.check && h("code", goal.check)),
        found.visits.toReversed().map((visit) => item(visit, state.run.ended_at)),
        !found.total && h("p.about", "None yet."),
        found.total > found.visits.length && h("p.about", `The latest ${found.visits.length} of ${found.total}.`),
      ]);
    },
  };
}
