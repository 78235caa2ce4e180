// Everything that waits for a person.

import { get, poll } from "./api.js";
import { cardList } from "./cards.js";
import { empty, h, update } from "./dom.js";

export function inboxPage(signal) {
  const cards = cardList();
  const note = h("div");
  poll(async () => {
    const found = await get("inbox");
    cards.show(found);
    update(
      note,
      found.length,
      () => !found.length && empty("Nothing waits for you", "Questions, permissions and paused runs appear here."),
    );
  }, signal);
  const clear = h("button.quiet.clear", { onclick: cards.clear }, "Clear the answered");
  return h("section.page.narrow", h("header.toolbar", h("h1", "Inbox"), clear), cards.element, note);
}
