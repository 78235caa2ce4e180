// A modal form. There is one at a time, and it belongs to the page on which it was opened.

import { fill, h, prose } from "./dom.js";

/** The second half of a double tap must not press what has just appeared under the finger. */
export const SETTLE_MS = 600;

const LIMITS = { usd: "Dollars", hours: "Hours", tokens: "Tokens", sessions: "Sessions" };

/** It stays open, with what was typed, until `submit(values)` succeeds. `run` is the one that it acts on. */
export function openDialog({ title, run, body, verb, style = "primary", submit }) {
  if (document.querySelector("dialog")) return;
  const problem = h("p.bad", { role: "alert" });
  const confirm = h("button", { class: style, disabled: true }, verb);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const named = run && h("p.subject", h("b", run.name || run.id), h("span.mono", run.id));
  const form = h("form", { onsubmit }, h("h2", title), named, body, problem, h("footer", cancel, confirm));
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, form);

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(problem, prose(error.message));
      confirm.disabled = false;
    }
  }

  document.body.append(dialog);
  dialog.showModal();
  setTimeout(() => (confirm.disabled = false), SETTLE_MS);
}

export const closeDialog = () => document.querySelector("dialog")?.remove();

export function limitFields(limits) {
  const field = ([name, label]) => {
    const whole = name === "tokens" || name === "sessions";
    const placeholder = limits[name]?.toLocaleString("en");
    return h(
      "label",
      label,
      h("input", { name, placeholder, type: "number", min: whole ? 1 : 0, step: whole ? 1 : "any" }),
    );
  };
  return h("fieldset.limits", h("legend", "Other limits, if you like"), Object.entries(LIMITS).map(field));
}

export const limitsIn = (values) =>
  Object.fromEntries(Object.keys(LIMITS).flatMap((name) => (values[name] ? [[name, Number(values[name])]] : [])));
