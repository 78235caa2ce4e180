// Starts a saved task in a repository that the operator has listed.

import { get, send } from "./api.js";
import { openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { runLink } from "./format.js";

export function startButton() {
  const button = h("button.primary", { hidden: true, onclick: start }, "New run");
  let offers = [];
  get("repos").then(
    (repos) => {
      offers = Object.entries(repos).flatMap(([repo, tasks]) => tasks.map((task) => ({ repo, task })));
      button.hidden = !offers.length;
    },
    () => {}, // The list of runs reports a server that does not answer.
  );

  function start() {
    const options = offers.map(({ repo, task }, index) => h("option", { value: String(index) }, `${task} in ${repo}`));
    const endings = [h("option", { value: "" }, "A branch"), h("option", { value: "pr" }, "A pull request")];
    const fields = [
      h("label", "Task", h("select", { name: "offer" }, options)),
      h("label", "Another prompt", h("textarea", { name: "prompt", rows: 3, placeholder: "The task's own" })),
      h("label", "Ends with", h("select", { name: "ending" }, endings)),
    ];
    async function submit(given) {
      const body = { ...offers[given.offer], prompt: given.prompt, pull_request: Boolean(given.ending) };
      location.hash = runLink((await send("runs", body, "Started.")).id);
    }
    openDialog({ title: "Start a saved task", body: fields, verb: "Start the run", submit });
  }
  return button;
}
