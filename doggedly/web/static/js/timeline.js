// When each session ran.

import { empty, h, update } from "./dom.js";
import { duration, moment, seconds, short, toneOf, usd, words } from "./format.js";

/** A session that completed may still have had its work rejected, so none is green. */
const shade = (outcome) => (!outcome ? "active" : toneOf(outcome) === "failed" && "failed");

export function timelinePanel({ choose }) {
  const element = h("div.scroll.padded");

  function draw({ sessions, run, now }) {
    if (!sessions.length) return empty("No session has begun");
    const start = Math.min(...sessions.map((session) => new Date(session.started_at)));
    const span = Math.max(1, ...sessions.map((session) => new Date(session.ended_at ?? now) - start));
    const percent = (at) => `${(100 * (new Date(at) - start)) / span}%`;
    const ticks = [0, 0.5, 1].map((part) => h("span", moment(start + part * span)));
    const lane = (session) => {
      const end = session.ended_at ?? now;
      const style = { left: percent(session.started_at), right: `calc(100% - ${percent(end)})` };
      const title = [session.role, session.agent, session.model, words(session.outcome ?? "running")]
        .filter(Boolean)
        .join(", ");
      return h(
        "button.lane",
        { title, "data-key": session.id, onclick: () => choose({ visit: session.id, node: null, tab: "Transcript" }) },
        h("span.clip", session.label),
        h("span.track", h("i", { class: shade(session.outcome), style })),
        h("span", duration(seconds(session.started_at, end))),
        h("span.wide", short(session.tokens)),
        h(
          "span.wide",
          session.context > 0 &&
            (session.window ? `${Math.round((100 * session.context) / session.window)}%` : short(session.context)),
        ),
        h("span.wide", session.usd !== null && usd(session.usd)),
      );
    };
    return [
      h(
        "div.lane.dim",
        h("span", "Session"),
        h("span.ticks", ticks),
        h("span", "Time"),
        ["Tokens", "Context", "Cost"].map((name) => h("span.wide", name)),
      ),
      run.sessions > sessions.length && h("p.dim", `The latest ${sessions.length} of ${run.sessions} sessions.`),
      sessions.map(lane),
    ];
  }

  return {
    element,
    show: (state) =>
      update(element, [state.sessions, state.sessions.some((each) => !each.ended_at) && state.now], () => draw(state)),
  };
}
