// Where the time went: sessions, checks, set-up, commands and waits.

import { get, runPath } from "./api.js";
import { empty, h, update } from "./dom.js";
import { cost, duration, moment, seconds, short, words } from "./format.js";
import { failure, loader, pager, searchField } from "./paging.js";

const PAGE = 200;
const KINDS = {
  session: "Sessions",
  check: "Checks",
  setup: "Set-up",
  command: "Commands",
  wait: "Waits",
  other: "Other",
};

export function timelinePanel({ run, choose }) {
  const chart = h("div");
  const search = searchField("Search the timeline", () => turn(0));
  let [state, offset] = [null, 0];

  const load = loader(
    (found) => update(chart, found, () => draw(found)),
    (error) => update(chart, error.message, () => failure("The timeline cannot be shown", error, () => show(state))),
  );
  const turn = (to) => show(state, (offset = to));

  function show(latest) {
    state = latest;
    const query = { q: search.value, offset, limit: PAGE };
    load([query, state.run.ended_at ? state.run.cursor : state.now], () => get(runPath(run, "timeline"), query));
  }

  function draw({ spans, total, sessions, seconds: totals, now }) {
    if (!spans.length) return empty(search.value ? "Nothing fits" : "Nothing has begun");
    const start = +new Date(spans[0].started_at);
    const length = Math.max(1, ...spans.map((span) => new Date(span.ended_at ?? now) - start));
    const percent = (at) => `${(100 * (new Date(at) - start)) / length}%`;
    const lane = (span) => {
      const [end, session] = [span.ended_at ?? now, span.kind === "session" && sessions[span.cursor]];
      const style = { left: percent(span.started_at), right: `calc(100% - ${percent(end)})` };
      const about = session ? [session.role, session.agent, session.model, words(session.outcome ?? "running")] : [];
      const place = span.session ? { visit: span.session } : { visit: null, row: span.cursor };
      const options = {
        title: [span.label, ...about].filter(Boolean).join(", "),
        "data-key": `${span.kind} ${span.cursor}`,
        onclick: () => choose({ ...place, node: null, tab: "Transcript" }),
      };
      const shade = `of-${span.kind}${span.failed ? " failed" : ""}`;
      const context = session?.window
        ? `${Math.round((100 * session.context) / session.window)}%`
        : short(session?.context);
      return h(
        "button.lane",
        options,
        h("span.clip", span.label),
        h("span.track", h("i", { class: shade, style })),
        h("span", duration(seconds(span.started_at, end))),
        h("span.wide", session && short(session.tokens)),
        h("span.wide", session?.context > 0 && context),
        h("span", session && (session.usd !== null || session.unpriced_calls > 0) && cost(session)),
      );
    };
    const legend = Object.entries(KINDS).filter(([kind]) => kind in totals);
    return [
      h(
        "p.legend",
        legend.map(([kind, name]) => h("span", h("i", { class: `of-${kind}` }), `${name} ${duration(totals[kind])}`)),
      ),
      h(
        "div.lane.dim",
        h("span"),
        h(
          "span.ticks",
          [0, 0.5, 1].map((part) => h("span", moment(start + part * length))),
        ),
        h("span", "Time"),
        ["Tokens", "Context"].map((name) => h("span.wide", name)),
        h("span", "Cost"),
      ),
      spans.map(lane),
      pager({ offset, size: PAGE, total, names: ["Earlier", "Later"] }, turn),
    ];
  }

  return { element: h("div.scroll.padded", h("div.tools", search), chart), show };
}
