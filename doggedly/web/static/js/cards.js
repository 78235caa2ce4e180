// The cards on which a person answers.

import { act, runPath } from "./api.js";
import { confirmed, h, keep, prose } from "./dom.js";
import { capital, elapsed, runLink } from "./format.js";

const TITLES = {
  permission: "Permission",
  budget: "Budget",
  budget_75: "Budget",
  plan: "Plan",
  spin: "Spin",
  agent: "The agent asks",
};

/** On a run's own page, `review` shows a goal's changes. Without it, a card names its run and links there. */
export function showCards(element, cards, review) {
  keep(
    element,
    cards,
    (card) => `${card.run} ${card.question?.id}`,
    (card) => draw(card, review),
  );
}

function draw(card, review) {
  const { question } = card;
  const title = !question ? "Paused" : Object.hasOwn(TITLES, question.key) ? TITLES[question.key] : "Question";
  const head = h(
    "header",
    h("strong", title),
    question?.goal && h("span.mono.clip", question.goal),
    !review && h("a.clip", { href: runLink(card.run) }, card.name || card.run),
    h("span.dim.since", "waiting ", elapsed(card.since)),
  );
  return h(
    "article.card",
    { "aria-label": title },
    head,
    question ? [asked(card, review), answering(card)] : resuming(card),
  );
}

function asked({ run, question }, review) {
  function onclick(event) {
    event.preventDefault();
    review(question.goal);
  }
  const [first, ...rest] = question.text.trim().split("\n");
  const detail = rest.join("\n").replace(/^\n+/, "");
  const facts = [
    question.commit && h("span", "Commit ", h("span.mono", question.commit.slice(0, 8))),
    question.goal &&
      question.commit &&
      h(
        "a",
        { href: runLink(run, { tab: "Changes", node: question.goal }), onclick: review && onclick },
        "Review the changes",
      ),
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
  ];
}

function answering({ run, question, choices }) {
  const free = question.secret || question.open_ended || !choices.length;
  const advice = choices.some((choice) => choice.needs_text) ? "Your advice for the agent" : "A note, if you like";
  const hint = question.secret
    ? "Secret answer, kept out of the record"
    : free
      ? "Your answer"
      : question.key === "budget"
        ? "A new limit, if you like"
        : advice;
  const options = {
    placeholder: hint,
    "aria-label": hint,
    maxlength: 50000,
    oninput: () => text.setCustomValidity(""),
  };
  const text = question.secret
    ? h("input", { ...options, type: "password", autocomplete: "off" })
    : h("textarea", { ...options, rows: 1 });

  function missing(message) {
    text.setCustomValidity(text.value.trim() ? "" : message);
    return !text.reportValidity();
  }
  async function send(choice, note) {
    const receipt = await act(
      controls,
      runPath(run, "reply"),
      { question: question.id, choice, text: note },
      "Answered.",
    );
    controls.disabled = Boolean(receipt?.taken);
  }
  async function choose(choice) {
    if (choice.needs_text && missing("Say what the agent should do differently.")) return;
    const ends = choice.name === "abort" && choice.meaning;
    if (
      ends &&
      !(await confirmed(
        "Abort this run?",
        h("p", "It ends as failed. Accepted work stays on its branch."),
        "Abort the run",
        "danger",
      ))
    )
      return;
    await send(choice.name, free ? null : text.value || null);
  }
  const sendText = () => missing("Write an answer.") || send(text.value, null);
  text.addEventListener("keydown", (event) => {
    if (free && event.key === "Enter" && (event.ctrlKey || event.metaKey || question.secret)) sendText();
  });

  const buttons = choices.map((choice) => {
    const style = choice.name === "abort" && "danger";
    const name = choice.meaning ? capital(choice.name.replace("_", "-")) : choice.name;
    return h(
      "button",
      { class: style, onclick: () => choose(choice) },
      name,
      choice.meaning && h("small", choice.meaning),
    );
  });
  const controls = h(
    "fieldset",
    text,
    h("div.choices", !question.secret && buttons, free && h("button.primary", { onclick: sendText }, "Send answer")),
  );
  return controls;
}

function resuming({ run }) {
  const button = h("button.primary", { onclick: () => act(button, runPath(run, "resume"), {}, "Resumed.") }, "Resume");
  return [h("p.asked", "Its sessions are set aside, and it spends nothing."), h("div.choices", button)];
}
