// Search and pages for a list, and a load that can be tried again.

import { empty, h } from "./dom.js";

export const searchField = (label, oninput, options) =>
  h("input", { type: "search", maxlength: 200, placeholder: label, "aria-label": label, oninput, ...options });

export function pager({ offset, size, total, names = ["Previous", "Next"] }, turn) {
  const button = (name, to) =>
    h("button", { disabled: to < 0 || to >= total, "data-key": name, onclick: () => turn(to) }, name);
  const range = h("span.dim", `${offset + 1} to ${Math.min(total, offset + size)} of ${total}`);
  return total > size && h("footer.pager", range, button(names[0], offset - size), button(names[1], offset + size));
}

export const failure = (title, error, retry) =>
  h("div.failure", empty(title, error.message), h("button", { onclick: retry }, "Try again"));

/**
 * Returns `load(key, fetch)`, which fetches unless `key` is that of the last load. An answer that a later load has
 * overtaken is dropped, and a load that failed is made anew the next time.
 */
export function loader(onAnswer, onError = () => {}) {
  let asked;
  return async (key, fetch) => {
    const mine = JSON.stringify(key);
    if (mine === asked) return;
    asked = mine;
    const found = await fetch().then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    if (asked !== mine) return;
    if (!found.error) return onAnswer(found.answer);
    asked = null;
    onError(found.error);
  };
}
