// Everything that waits for a person.

import { get, poll } from "./api.js";
import { showCards } from "./cards.js";
import { empty, h, update } from "./dom.js";

export function inboxPage(signal) {
  const cards = h("div.cards");
  const note = h("div");
  poll(async () => {
    const found = await get("inbox");
    showCards(cards, found);
    update(
      note,
      found.length,
      () => !found.length && empty("Nothing waits for you", "Questions, permissions and paused runs appear here."),
    );
  }, signal);
  return h("section.page.narrow", h("header.toolbar", h("h1", "Inbox")), cards, note);
}
