// The top of a run's page: whether it is healthy, what it has cost, and whether it needs someone.

import { controls } from "./controls.js";
import { h, prose, update } from "./dom.js";
import { ASLEEP, cost, counted, duration, elapsed, meter, runLink, runTone, short, statusPill, usd } from "./format.js";

export function headPanel() {
  const [title, actions, stats, notes] = [h("div.title"), h("div.actions"), h("dl.stats"), h("div.notes")];
  return {
    element: h("header.head", title, actions, stats, notes),
    show(state) {
      const { run } = state;
      update(title, [run.name, state.badge, run.questions.length, run.branch, run.parents], () => naming(state));
      update(actions, [run.status, run.pausing, state.temporal_url, state.limits, !run.origin], () => controls(state));
      update(stats, [state.run.cursor, state.spent, state.limits], () => figures(state));
      const remarks = remarksOn(state);
      update(notes, remarks, () => remarks.map(([tone, text]) => h("p.note", { class: tone }, prose(text))));
    },
  };
}

function naming({ run, badge }) {
  const facts = [
    h("span.mono", run.branch ?? run.id),
    h("span", run.agent),
    h("span", run.strategy),
    run.origin && h("span", { title: run.origin.repo }, run.origin.repo.split("/").at(-1)),
    run.parents.map((parent) => h("span", "from ", h("a", { href: runLink(parent.run) }, parent.run))),
  ];
  return [
    h("div.name", h("h1", { title: run.name }, run.name || run.id), statusPill(run, badge, run.questions.length > 0)),
    h("p.facts", facts),
  ];
}

const stat = (name, value, aside, bar) =>
  h("div", h("dt", name), h("dd", h("b", value), " ", h("span.dim", aside), bar));
const used = (part) => Number.isFinite(part) && meter(part, part >= 1 ? "bad" : part >= 0.75 ? "warn" : "");

function figures({ run, spent, limits, sessions, last_event_at }) {
  const running = sessions.filter((session) => session.last === null);
  const fullest = running.toSorted((a, b) => b.context - a.context)[0] ?? sessions.at(-1);
  const of = (total, format) => limits[total] && `of ${format(limits[total])}`;
  const hours = (count) => (Number.isInteger(count) ? `${count}h` : duration(count * 3600));
  const life = run.ended_at
    ? stat("Took", elapsed(run.started_at, run.ended_at))
    : stat("Last event", elapsed(last_event_at), "ago");
  return [
    stat("Cost", run.sessions ? cost(run.usage) : "–", of("usd", usd), used(spent.usd / limits.usd)),
    stat("Time at work", duration(spent.hours * 3600), of("hours", hours), used(spent.hours / limits.hours)),
    stat("Tokens", short(spent.tokens), of("tokens", short), used(spent.tokens / limits.tokens)),
    stat(
      "Context",
      fullest?.context ? short(fullest.context) : "–",
      fullest?.window && `of ${short(fullest.window)}`,
      fullest?.window && used(fullest.context / fullest.window),
    ),
    run.goals_total > 0 &&
      stat("Goals", run.goals_done, `of ${run.goals_total}`, meter(run.goals_done / run.goals_total, "good")),
    stat("Sessions", run.sessions, running.length > 0 && `(${running.length} running)`),
    life,
  ];
}

function remarksOn({ run, explanation, asleep, spins, sessions }) {
  const remarks = [];
  if (!run.verified && explanation && (run.pausing || !run.questions.length)) remarks.push([runTone(run), explanation]);
  if (asleep && run.status === "running") remarks.push(["warn", ASLEEP]);
  const current = spins.filter((spin) =>
    sessions.some((session) => session.id === spin.session && session.last === null),
  );
  if (current.length)
    remarks.push([
      "warn",
      `${counted(current.length, "spin warning")} in running sessions. The latest: ${current.at(-1).seen}`,
    ]);
  return remarks;
}
