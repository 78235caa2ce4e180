// The form on a question's card.

import { act, runPath, send } from "./api.js";
import { SETTLE_MS, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { withDraft } from "./drafts.js";
import { capital } from "./format.js";

function hintFor(question, choices) {
  if (question.secret) return "Secret answer, kept out of the record";
  if (!choices.length) return "Your answer";
  if (question.open_ended) return "Your answer, or a note to go with your choice";
  if (question.key === "budget") return "A new limit, if you like";
  return choices.some((choice) => choice.needs_text) ? "Your advice for the agent" : "A note, if you like";
}

export function answering({ run, name, question, choices, warning }, close) {
  const free = question.secret || question.open_ended || !choices.length;
  const hint = hintFor(question, choices);
  const options = {
    placeholder: hint,
    "aria-label": hint,
    maxlength: 50000,
    oninput: () => text.setCustomValidity(""),
  };
  const text = question.secret
    ? h("input", { ...options, type: "password", autocomplete: "off" })
    : h("textarea", { ...options, rows: 1 });
  const dropDraft = question.secret ? () => (text.value = "") : withDraft(text, `${run} ${question.id}`);
  const path = runPath(run, "reply");
  const reply = (choice, note) => ({ question: question.id, choice, text: note || null });
  const answered = (receipt) => receipt && close(receipt.taken ? "Answered" : "Sent");

  function missing(message) {
    text.setCustomValidity(text.value.trim() ? "" : message);
    return !text.reportValidity();
  }

  function confirmation(choice) {
    if (free) return null;
    if (choice.name === "approve" && warning) return ["Approve failed work?", warning, "Approve, not verified"];
    const ends = choice.name === "abort" && choice.meaning;
    return ends && ["Abort this run?", "It ends as failed. Accepted work stays on its branch.", "Abort the run"];
  }

  function choose(choice) {
    if (choice.needs_text && missing("Say what the agent should do differently.")) return;
    const [title, effect, verb] = confirmation(choice) || [];
    if (!title) return act(element, path, reply(choice.name, text.value), "Answered.").then(answered);
    const submit = () => send(path, reply(choice.name, text.value), "Answered.").then(answered);
    openDialog({ title, run: { id: run, name }, body: h("p", effect), verb, style: "danger", submit });
  }

  function sendText() {
    const ticked = choices.filter((_, index) => offered[index].control?.checked).map((choice) => choice.name);
    if (!ticked.length && missing("Write an answer.")) return;
    const body = ticked.length ? reply(ticked.join(", "), text.value) : reply(text.value);
    act(element, path, body, "Answered.").then(answered);
  }
  text.addEventListener("keydown", (event) => {
    if (free && event.key === "Enter" && (event.ctrlKey || event.metaKey || question.secret)) sendText();
  });

  function offer(choice) {
    const label = choice.meaning && !free ? capital(choice.name.replace("_", "-")) : choice.name;
    const words = [label, choice.meaning && h("small", choice.meaning)];
    if (question.multiple) return h("label.button", h("input", { type: "checkbox" }), h("span", words));
    return h("button", { class: confirmation(choice) ? "danger" : null, onclick: () => choose(choice) }, words);
  }

  const offered = choices.map(offer);
  const buttons = h(
    "fieldset.choices",
    !question.secret && offered,
    free && h("button.primary", { onclick: sendText }, "Send answer"),
  );
  const element = h("fieldset", text, buttons);

  /** Says whether there is text that went nowhere. It stays on the card, and can go to the agents all the same. */
  function settle(sent, dismiss) {
    const unsent = !sent && !question.secret && Boolean(text.value.trim());
    const done = () => [dropDraft(), dismiss()];
    const steer = async () => (await act(element, runPath(run, "steer"), { text: text.value }, "Sent.")) && done();
    element.replaceChildren(text);
    text.disabled = !unsent;
    if (unsent) {
      const ways = [
        h("button", { onclick: steer }, "Send it as a steer"),
        h("button", { onclick: done }, "Discard it"),
      ];
      const choices = h("fieldset.choices", { disabled: true }, ways);
      element.append(choices);
      setTimeout(() => (choices.disabled = false), SETTLE_MS);
    } else dropDraft();
    return unsent;
  }
  return { element, settle };
}
