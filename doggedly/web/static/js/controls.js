// Pause, resume, stop, fork and steer.

import { act, get, runPath, send } from "./api.js";
import { limitFields, limitsIn, openDialog } from "./dialog.js";
import { h, toast, update } from "./dom.js";
import { withDraft } from "./drafts.js";
import { runLink } from "./format.js";

export function controls({ run, limits, temporal_url }) {
  const { status, pausing, ended_at, origin } = run;
  const order = (name, body, done) => send(runPath(run.id, name), body, done);
  const button = (name, onclick, style) =>
    h("button", { class: style, "data-key": name, onclick: (event) => onclick(event.currentTarget) }, name);

  const pause = (pressed) => act(pressed, runPath(run.id, "pause"), {}, "Told the run to pause.");
  const stop = () =>
    openDialog({
      title: "Stop this run?",
      run,
      body: h("p", "Its agents are ended. Accepted work stays on its branch, and you can resume it later."),
      verb: "Stop the run",
      style: "danger",
      submit: () => order("stop", {}, "Stopped."),
    });
  const resume = () =>
    openDialog({
      title: "Resume this run?",
      run,
      body: [ended_at && h("p", "It carries on from its last checkpoint."), limitFields(limits)],
      verb: "Resume the run",
      submit: (values) => order("resume", { status, limits: limitsIn(values) }, "Resumed."),
    });

  const held = pausing || status === "paused";
  return [
    temporal_url && h("a.button.quiet", { href: temporal_url, target: "_blank", rel: "noreferrer" }, "Temporal ↗"),
    origin && button("Fork", () => fork(run, limits)),
    !ended_at && !held && button("Pause", pause),
    (held || ["stopped", "failed"].includes(status)) && button("Resume", resume, "primary"),
    !ended_at && button("Stop", stop, "danger"),
  ];
}

function fork(run, limits) {
  const option = (point, index) => {
    const name = point.base ? "the start" : (point.goal ?? point.session ?? "accepted work");
    return h(
      "option",
      { value: index ? (point.base ? "base" : point.commit) : "" },
      `${point.commit.slice(0, 8)} · ${name}${index ? "" : " (latest)"}`,
    );
  };
  const at = h("select", { name: "at" }, h("option", { value: "" }, "The latest accepted work"));
  get(runPath(run.id, "points")).then(
    (points) => at.replaceChildren(...points.toReversed().map(option)),
    (error) => toast(error.message, "bad"),
  );
  const prompt = h("textarea", { name: "prompt", rows: 3, placeholder: "The same" });
  const dropDraft = withDraft(prompt, `${run.id} fork`);
  const body = [
    h("p", "A new run starts from accepted work, with a budget of its own. This one is left as it is."),
    h("label", "Start from", at),
    h("label", "Another prompt", prompt),
    h("label", "Another model", h("input", { name: "model", placeholder: "The same" })),
    limitFields(limits),
  ];
  async function submit(given) {
    const [prompt, model] = [given.prompt.trim(), given.model.trim()];
    const mutation = { ...(prompt && { prompt }), ...(model && { agent: { model } }) };
    const started = await send(
      runPath(run.id, "fork"),
      { at: given.at || null, mutation, limits: limitsIn(given) },
      "Forked.",
    );
    dropDraft();
    location.hash = runLink(started.id);
  }
  openDialog({ title: "Fork this run", run, body, verb: "Start the fork", submit });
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
  const element = h("fieldset.composer", text, whom, h("button", { onclick: steer }, "Send"));
  const dropDraft = withDraft(text, `${run} steer`);

  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    steer();
  }
  async function steer() {
    const body = { text: text.value, session: whom.value || null };
    if (text.value.trim() && (await act(element, runPath(run, "steer"), body, "Sent."))) {
      text.value = "";
      dropDraft();
    }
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
      element.hidden = Boolean(state.run.ended_at) && !text.value;
      whom.hidden = running.length < 2 && !picked;
      update(whom, running, () =>
        [{ id: "", label: "All sessions" }, ...running].map(({ id, label }) =>
          h("option", { value: id, selected: id === picked }, label),
        ),
      );
    },
  };
}
