// The cards on which a person answers. None moves or takes a tap just after the page has changed.

import { answering } from "./answering.js";
import { act, runPath } from "./api.js";
import { SETTLE_MS } from "./dialog.js";
import { fill, h, prose } from "./dom.js";
import { elapsed, runLink } from "./format.js";

const TITLES = {
  permission: "Permission",
  budget: "Budget",
  budget_75: "Budget",
  plan: "Plan",
  spin: "Spin",
  agent: "The agent asks",
};
const LINGER_MS = 1500;

const keyOf = (card) => `${card.run} ${card.question?.id ?? card.since}`;

/**
 * On a run's own page, `review(question)` shows the changes, and an answered card goes after a moment.
 * Without it, a card names its run and links there, and an answered one keeps its place until `clear`.
 */
export function cardList(review) {
  const element = h("div.cards", { "aria-live": "polite" });
  const shown = new Map();
  let timer;

  function hold() {
    const set = (disabled) => element.querySelectorAll(".choices").forEach((each) => (each.disabled = disabled));
    set(true);
    clearTimeout(timer);
    timer = setTimeout(set, SETTLE_MS, false);
  }

  function remove(article) {
    article.remove();
    hold();
  }

  function draw(card) {
    const { question } = card;
    const title = !question ? "Paused" : Object.hasOwn(TITLES, question.key) ? TITLES[question.key] : "Question";
    const since = h("span.dim.since", "waiting ", elapsed(card.since));
    const head = h(
      "header",
      h("strong", title),
      question?.goal && h("span.mono.clip", question.goal),
      !review && h("a.clip", { href: runLink(card.run) }, card.name || card.run),
      since,
    );
    const form = question ? answering(card, close) : resuming(card, close);
    const article = h("article.card", { "aria-label": title }, head, question && asked(card, review), form.element);

    /** Without `words`, someone else has settled it. */
    function close(words) {
      if (!words && article.classList.contains("settled")) return;
      article.style.height ||= `${article.getBoundingClientRect().height}px`;
      article.classList.add("settled");
      fill(since, words ?? "No longer open");
      const keepsDraft = form.settle(Boolean(words), () => remove(article));
      if (review && !keepsDraft) setTimeout(remove, LINGER_MS, article);
    }
    return { article, close };
  }

  return {
    element,
    show(cards) {
      const open = new Set(cards.map(keyOf));
      for (const [key, { close }] of shown) if (!open.has(key)) close();
      for (const card of cards.filter((each) => !shown.has(keyOf(each)))) {
        shown.set(keyOf(card), draw(card));
        element.append(shown.get(keyOf(card)).article);
        hold();
      }
    },
    clear: () => element.querySelectorAll(".settled").forEach(remove),
  };
}

function asked({ run, question, text, warning, has_changes }, review) {
  function onclick(event) {
    event.preventDefault();
    review(question);
  }
  const [first, ...rest] = text.split("\n");
  const detail = rest.join("\n").replace(/^\n+/, "");
  const href = runLink(run, { tab: "Changes", question: question.id });
  const facts = [
    question.commit && h("span", "Commit ", h("span.mono", question.commit.slice(0, 8))),
    has_changes && h("a", { href, onclick: review && onclick }, "Review the changes"),
    question.changes && h("span", question.changes.trim().split("\n").at(-1)),
    question.default !== null && !question.secret && h("span", `Default: ${question.default}`),
    question.deadline && h("span", `Waits until ${new Date(question.deadline).toLocaleString()}`),
  ].filter(Boolean);
  // A call that is approved must be seen whole, and as it is written.
  const whole = question.key === "permission";
  return [
    h("p.asked", whole ? first : prose(first)),
    detail && h("pre", { tabindex: 0, class: whole && "whole" }, detail),
    facts.length > 0 && h("p.facts", facts),
    warning && h("p.note.bad", warning),
  ];
}

function resuming({ run }, close) {
  const resume = async () =>
    (await act(element, runPath(run, "resume"), { status: "paused" }, "Resumed.")) && close("Resumed");
  const choices = h("fieldset.choices", h("button.primary", { onclick: resume }, "Resume"));
  const element = h("fieldset", h("p.asked", "Its sessions are set aside, and it spends nothing."), choices);
  return { element, settle: () => choices.remove() };
}
