// Comments on the lines of a diff. The browser keeps them until they go to the agent, all in one message.

import { runPath, send } from "./api.js";
import { limitFields, limitsIn, openDialog } from "./dialog.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";

const keyOf = ({ path, line, removed, code }) => JSON.stringify([path, line, removed, code]);

function message(comments) {
  const part = ({ path, line, removed, code, text }) =>
    `${path}, ${removed ? "removed " : ""}line ${line}:\n> ${code.trim().slice(0, 300)}\n${text.trim()}`;
  const sorted = comments.toSorted((a, b) => a.path.localeCompare(b.path) || a.line - b.line);
  return ["Address these review comments", ...sorted.map(part)].join("\n\n");
}

/** How the run can take them now. */
function destination({ run, cards, limits }, goal) {
  const open = cards.filter((card) => card.question?.key !== "plan" && card.choices.some((each) => each.needs_text));
  const card = open.find((each) => each.question.goal === goal) ?? (!goal && open.length === 1 && open[0]);
  if (card) {
    const effect = `They answer this question with "modify": ${card.text.split("\n")[0]}`;
    return { effect, path: "reply", body: ({ text }) => ({ question: card.question.id, choice: "modify", text }) };
  }
  if (!run.ended_at)
    return {
      effect: "They steer the running sessions, and those to come.",
      path: "steer",
      body: ({ text }) => ({ text }),
    };
  return {
    effect: "The run continues on its branch, through the same checks.",
    fields: limitFields(limits),
    path: "continue",
    body: (values) => ({ prompt: values.text, limits: limitsIn(values) }),
  };
}

/** `goal` is the one whose work is shown, if any. */
export function commentsOn(run, goal, latestState) {
  const name = `comments ${run} ${goal ?? ""}`;
  const kept = new Map(JSON.parse(localStorage.getItem(name) ?? "[]").map((each) => [keyOf(each), each]));
  const editors = new Map();
  const element = h("div.pending");

  function save() {
    if (kept.size) localStorage.setItem(name, JSON.stringify([...kept.values()]));
    else localStorage.removeItem(name);
    fill(
      element,
      kept.size
        ? [
            h("button.quiet", { onclick: discard }, "Discard"),
            h("button.primary", { onclick: sendAll }, `Send ${counted(kept.size, "comment")}`),
          ]
        : h("span.dim", "Select a line's number to comment."),
    );
  }

  function clear() {
    editors.forEach((editor) => editor.remove());
    kept.clear();
    save();
  }

  function discard() {
    const body = h("pre.box", message([...kept.values()]));
    openDialog({ title: "Discard these comments?", body, verb: "Discard them", style: "danger", submit: clear });
  }

  function sendAll() {
    const state = latestState();
    const { effect, fields, path, body } = destination(state, goal);
    const text = h(
      "textarea",
      { name: "text", required: true, "aria-label": "The message" },
      message([...kept.values()]),
    );
    openDialog({
      title: "Send the comments to the agent",
      run: state.run,
      body: [h("p", effect), text, fields],
      verb: "Send",
      submit: (values) => send(runPath(run, path), body(values), "Sent.").then(clear),
    });
  }

  function edit(place, row) {
    const key = keyOf(place);
    if (row.contains(editors.get(key) ?? null)) return editors.get(key);
    function oninput() {
      if (editor.value.trim()) kept.set(key, { ...place, text: editor.value });
      else kept.delete(key);
      save();
    }
    const label = `Your comment on line ${place.line}`;
    const onkeydown = (event) => event.key === "Escape" && !kept.has(key) && editor.remove();
    const options = { rows: 1, maxlength: 5000, placeholder: label, "aria-label": label, oninput, onkeydown };
    const editor = h("textarea", options, kept.get(key)?.text);
    editors.set(key, editor);
    return row.appendChild(editor);
  }

  save();
  return { element, edit, has: (place) => kept.has(keyOf(place)) };
}
