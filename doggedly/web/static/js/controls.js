// Pause, resume, stop, fork and steer.

import { act, get, runPath } from "./api.js";
import { confirmed, h, toast, update } from "./dom.js";
import { runLink } from "./format.js";

export function controls({ run }, state) {
  const { status, ended_at, origin } = state.run;
  const order = (button, name, done, body) => act(button, runPath(run, name), body, done);
  const button = (name, onclick, style) =>
    h("button", { class: style, "data-key": name, onclick: (event) => onclick(event.currentTarget) }, name);

  async function stop(pressed) {
    const text = h("p", "Its agents are ended. Accepted work stays on its branch, and you can resume it later.");
    if (await confirmed("Stop this run?", text, "Stop the run", "danger")) await order(pressed, "stop", "Stopped.");
  }
  async function resume(pressed) {
    const text = h("p", "It carries on from its last checkpoint, with the PATH and keys of the dashboard's server.");
    if (!ended_at || (await confirmed("Resume this run?", text, "Resume the run")))
      await order(pressed, "resume", "Resumed.");
  }
  return [
    state.temporal_url &&
      h("a.button.quiet", { href: state.temporal_url, target: "_blank", rel: "noreferrer" }, "Temporal ↗"),
    origin && button("Fork", (pressed) => fork(run, pressed)),
    !ended_at && status !== "paused" && button("Pause", (pressed) => order(pressed, "pause", "Told the run to pause.")),
    ["paused", "stopped", "failed"].includes(status) && button("Resume", resume, "primary"),
    !ended_at && button("Stop", stop, "danger"),
  ];
}

async function fork(run, pressed) {
  const points = await get(runPath(run, "points")).catch((error) => toast(error.message, "bad"));
  if (!points) return;
  const options = points.toReversed().map((point, index) => {
    const name = point.base ? "the start" : (point.goal ?? point.session ?? "accepted work");
    return h(
      "option",
      { value: index ? (point.base ? "base" : point.commit) : "" },
      `${point.commit.slice(0, 8)} · ${name}${index ? "" : " (latest)"}`,
    );
  });
  const fields = [
    h("p", "A new run starts from accepted work, with a budget of its own. This one is left as it is."),
    h("label", "Start from", h("select", { name: "at" }, options)),
    h("label", "Another prompt", h("textarea", { name: "prompt", rows: 3, placeholder: "The same" })),
    h("label", "Another model", h("input", { name: "model", placeholder: "The same" })),
  ];
  const given = await confirmed("Fork this run", fields, "Start the fork");
  if (!given) return;
  const [prompt, model] = [given.prompt.trim(), given.model.trim()];
  const mutation = { ...(prompt && { prompt }), ...(model && { agent: { model } }) };
  const started = await act(pressed, runPath(run, "fork"), { at: given.at || null, mutation }, "Forked.");
  if (started) location.hash = runLink(started.id);
}

export function composer({ run }) {
  const label = "Steer the agents";
  const text = h("textarea", {
    rows: 1,
    maxlength: 50000,
    placeholder: `${label}…`,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    onkeydown,
  });
  const whom = h("select", { "aria-label": "Whom to tell" });
  const element = h("fieldset.composer", text, whom, h("button", { onclick: send }, "Send"));

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    send();
  }
  async function send() {
    const body = { text: text.value, session: whom.value || null };
    if (text.value.trim() && (await act(element, runPath(run, "steer"), body, "Sent."))) text.value = "";
    text.focus();
  }
  return {
    element,
    show(state) {
      // A session that was chosen stays so after its end: the words were not meant for the others.
      const picked = whom.value;
      const running = state.sessions
        .filter((each) => each.last === null || each.id === picked)
        .map(({ id, label }) => ({ id, label }));
      element.hidden = Boolean(state.run.ended_at);
      whom.hidden = running.length < 2 && !picked;
      update(whom, running, () =>
        [{ id: "", label: "All sessions" }, ...running].map(({ id, label }) =>
          h("option", { value: id, selected: id === picked }, label),
        ),
      );
    },
  };
}
