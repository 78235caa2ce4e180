// The page of one run.

import { get, poll, runPath } from "./api.js";
import { cardList } from "./cards.js";
import { changesPanel } from "./changes.js";
import { checksPanel } from "./checks.js";
import { composer } from "./controls.js";
import { empty, h, update } from "./dom.js";
import { runLink } from "./format.js";
import { graphPanel } from "./graph.js";
import { headPanel } from "./head.js";
import { numbersPanel } from "./plots.js";
import { summaryPanel } from "./summary.js";
import { taskPanel } from "./task.js";
import { timelinePanel } from "./timeline.js";
import { transcriptPanel } from "./transcript.js";
import { visitsPanel } from "./visits.js";

/**
 * A panel is made from the page's context, and has an `element` and a function `show(state)`.
 * `state` is the answer of the bootstrap route, and `context.chosen` is what the person has selected.
 */
export function runPage(run, query, signal) {
  let state;
  const chosen = Object.fromEntries(["tab", "node", "visit", "question"].map((name) => [name, query.get(name)]));
  const context = { run, signal, chosen, choose, moved: () => refresh() };

  const panels = {
    Summary: summaryPanel(context),
    Transcript: transcriptPanel(context),
    Changes: changesPanel(context),
    Checks: checksPanel(context),
    Timeline: timelinePanel(context),
    Numbers: numbersPanel(context),
    Task: taskPanel(context),
  };
  const [head, graph, visits, steer] = [headPanel, graphPanel, visitsPanel, composer].map((make) => make(context));
  const cards = cardList((question) => choose({ tab: "Changes", node: null, visit: null, question: question.id }));
  const tabs = h("div.tabs", { role: "tablist", onkeydown: turnTab });
  const bodies = Object.entries(panels).map(([name, panel]) =>
    h("div.panel", { role: "tabpanel", "aria-label": name }, panel.element),
  );
  const work = h("div.column", cards.element, h("div.sheet", tabs, bodies, steer.element));
  const page = h("section.run", { hidden: true }, head.element, h("aside.sheet", graph.element, visits.element), work);

  function choose(change) {
    Object.assign(chosen, ("node" in change || "visit" in change) && { question: null }, change);
    history.replaceState(
      null,
      "",
      runLink(
        run,
        Object.entries(chosen).filter(([, value]) => value),
      ),
    );
    show();
    if (change.tab) revealTabs();
  }

  /** On a phone they are below the questions and the figures. */
  const revealTabs = () => tabs.parentElement.scrollIntoView({ block: "nearest" });

  function turnTab(event) {
    const tab = event.target[{ ArrowRight: "nextElementSibling", ArrowLeft: "previousElementSibling" }[event.key]];
    tab?.focus();
    tab?.click();
  }

  function tab(name, index, badge) {
    const selected = name === chosen.tab;
    const options = {
      role: "tab",
      "aria-selected": String(selected),
      "aria-keyshortcuts": index + 1,
      tabindex: selected ? 0 : -1,
    };
    return h(
      "button",
      { ...options, "data-key": name, onclick: () => choose({ tab: name }) },
      name,
      badge > 0 && h("span.count.bad", badge),
    );
  }

  function show() {
    const badges = { Checks: state.red.length };
    const opensOnReview = page.hidden && chosen.tab === "Changes";
    if (!Object.hasOwn(panels, chosen.tab)) chosen.tab = state.run.ended_at ? "Summary" : "Transcript";
    page.hidden = false;
    update(tabs, [chosen.tab, badges], () => Object.keys(panels).map((name, index) => tab(name, index, badges[name])));
    for (const body of bodies) body.hidden = body.ariaLabel !== chosen.tab;
    cards.show(state.cards.filter((card) => card.question));
    for (const panel of [head, graph, visits, steer, panels[chosen.tab]]) panel.show(state);
    if (chosen.tab !== "Transcript") panels.Transcript.show(state); // Its stream is what tells the page of changes.
    if (opensOnReview) revealTabs();
  }

  async function load() {
    try {
      state = await get(runPath(run, "bootstrap"));
    } catch (error) {
      if (error.status >= 400 && (error.status === 404 || !state))
        page.replaceWith(empty("This run cannot be shown", error.message));
      throw error;
    }
    if (!signal.aborted) show();
  }

  const refresh = poll(load, signal, { every: 5000, pause: 600 });
  addEventListener("resize", () => state && show(), { signal });
  return page;
}
