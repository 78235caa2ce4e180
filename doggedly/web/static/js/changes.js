// The changed files of the accepted work, or of what is selected.

import { get, runPath } from "./api.js";
import { commentsOn } from "./comments.js";
import { fileView } from "./diff.js";
import { empty, fill, h } from "./dom.js";
import { counted, tally } from "./format.js";
import { failure, loader, searchField } from "./paging.js";
import { fileTree } from "./tree.js";

const [FILES_AT_FIRST, FILES_AT_ONCE, PAUSE_MS] = [30, 200, 150];

function subjectOf({ question, visit, node }, run) {
  if (run.questions.some((each) => each.id === question)) return { question };
  if (visit) return { visit };
  const isGoal = run.goals.some((each) => each.id === node) && !run.goals.some((each) => each.parent_id === node);
  return isGoal ? { goal: node } : {};
}

export function changesPanel({ run, chosen, choose }) {
  const element = h("div.changes");
  let state;
  let drawn;
  let subject;

  const back = () =>
    Object.keys(subject).length > 0 &&
    h("button.quiet", { onclick: () => choose({ node: null, visit: null }) }, "Show accepted work");

  const load = loader(draw, (error) => {
    drawn = null;
    fill(
      element,
      h("header.subhead", back()),
      failure("No diff can be shown", error, () => show(state)),
    );
  });

  function show(latest) {
    state = latest;
    subject = subjectOf(chosen, state.run);
    const ended = state.sessions.map((session) => session.last);
    const key = [subject, state.run.commit, state.run.origin?.base, Object.keys(subject).length > 0 && ended];
    load(key, () => get(runPath(run, "changes"), subject));
  }

  function draw(changes) {
    const key = JSON.stringify([subject, changes.start, changes.end]);
    if (key === drawn) return;
    drawn = key;
    const { files } = changes;
    const sum = (name) => files.reduce((total, file) => total + (file[name] ?? 0), 0);
    const figures = [
      h("span.dim", counted(files.length, "file")),
      tally({ added: sum("added"), removed: sum("removed") }),
    ];
    const head = h("header.subhead", h("h2.clip", changes.subject), files.length > 0 && figures, back());
    const hint = "Select a goal, an attempt or a call to see work that was not accepted.";
    fill(element, head, files.length ? browser(changes) : empty("No changes", !back() && hint));
  }

  function browser({ files, goal }) {
    const comments = commentsOn(run, goal ?? null, () => state);
    const [list, tree] = [h("div.files"), h("div")];
    const nearSight = new IntersectionObserver(
      (entries) => entries.forEach((entry) => entry.isIntersecting && entry.target.dispatchEvent(new Event("seen"))),
      { root: list, rootMargin: "400px" },
    );
    const views = new Map();
    let waiting = [];
    // The files above one that was jumped to grow as they load, so it is held in place until the person moves on.
    let target = null;
    const holdTarget = () =>
      target && list.scrollBy(0, target.getBoundingClientRect().top - list.getBoundingClientRect().top);
    list.addEventListener("loaded", holdTarget, { capture: true });
    for (const name of ["wheel", "pointerdown", "keydown"]) list.addEventListener(name, () => (target = null));

    function viewOf(file) {
      if (!views.has(file)) views.set(file, fileView(run, file, comments, nearSight));
      return views.get(file);
    }
    // A long list is drawn a part at a time, so that its top can be read at once.
    function drawMore(count) {
      list.append(...waiting.splice(0, count).map((file) => viewOf(file).element));
      if (waiting.length) setTimeout(() => list.isConnected && drawMore(FILES_AT_ONCE), PAUSE_MS);
    }
    function filter(words) {
      const wanted = words.toLowerCase().split(" ");
      waiting = files.filter((file) => wanted.every((word) => file.path.toLowerCase().includes(word)));
      fill(tree, fileTree(waiting, reveal));
      fill(list, !waiting.length && empty("No file fits"));
      drawMore(FILES_AT_FIRST);
    }
    function reveal(file) {
      drawMore(waiting.indexOf(file) + 1);
      if (narrow()) side.open = false;
      target = viewOf(file).element;
      target.open = true;
      holdTarget();
    }
    function toggle(name, label, then) {
      function onclick() {
        button.ariaPressed = localStorage[name] = String(localStorage[name] !== "true");
        then?.();
      }
      const button = h("button.quiet", { class: name, "aria-pressed": localStorage[name] ?? "false", onclick }, label);
      return button;
    }

    const narrow = () => matchMedia("(max-width: 860px)").matches;
    const side = h("details.tree", { open: !narrow() }, h("summary", "Files"), tree);
    const tools = h(
      "div.tools",
      searchField("Filter files", (event) => filter(event.target.value)),
      toggle("split", "Side by side", () => views.forEach((view) => view.redraw())),
      toggle("full", "Full width"),
      comments.element,
    );
    filter("");
    return [tools, h("div.browser", side, list)];
  }

  return { element, show };
}
