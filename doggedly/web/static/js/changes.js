// The diff.

import { get, runPath } from "./api.js";
import { empty, fill, h } from "./dom.js";
import { counted } from "./format.js";

const OPEN_LINES = 1500;
const lineKind = (line) => ({ "+": "added", "-": "removed", "@": "hunk" })[line[0]];

export const patchLines = (lines) => lines.map((line) => h("span.change", { class: lineKind(line) }, line || " "));

export function changesPanel({ run, chosen, choose }) {
  const element = h("div.scroll.padded", { tabindex: 0 });
  let asked;
  return {
    element,
    async show(state) {
      const goal = state.run.goals.find((each) => each.id === chosen.node && each.commit);
      const session = !goal && state.sessions.find((each) => each.id === chosen.visit && each.last !== null);
      const question = JSON.stringify([state.run.commit, goal?.id, goal?.commit, session?.id]);
      if (question === asked) return;
      asked = question;
      const found = await get(runPath(run, "diff"), { goal: goal?.id, session: session?.id }).catch((error) => ({
        error,
      }));
      if (asked !== question) return;
      if (found.error?.status === 0) asked = null;
      const files = parse(found.patch ?? "");
      const subject = goal
        ? `The latest attempt at ${goal.id}`
        : session
          ? `The edits of ${session.label}`
          : "Accepted work";
      const back =
        (goal || session) &&
        h("button.quiet", { onclick: () => choose({ node: null, visit: null }) }, "Show accepted work");
      let room = OPEN_LINES;
      fill(
        element,
        h(
          "header.subhead",
          h("h2.clip", subject),
          files.length > 0 && [
            h("span.dim", counted(files.length, "file")),
            tally(files.flatMap((file) => file.lines)),
          ],
          back,
        ),
        found.cut &&
          h("p.note.warn", "This is only the beginning. ", h("code", `doggedly diff ${run}`), " prints all of it."),
        files.map((file) => drawFile(file, (room -= file.lines.length) > 0)),
        !files.length &&
          (found.error
            ? empty("The diff cannot be shown", found.error.message)
            : empty("No changes", "Select a goal or a session to see work that was not accepted.")),
      );
    },
  };
}

function parse(patch) {
  return patch
    .split(/^diff --git /m)
    .slice(1)
    .map((part) => {
      const lines = part.replace(/\n$/, "").split("\n");
      const start = lines.findIndex((line) => line.startsWith("@@"));
      const header = start < 0 ? lines : lines.slice(0, start);
      const how = header
        .map((line) => line.match(/^(new file|deleted|rename from .*|new mode \d+|Binary)/)?.[0])
        .filter(Boolean);
      return {
        name: lines[0].replace(/^.*? "?b\/(.*?)"?$/, "$1"),
        how: how.join(", "),
        lines: start < 0 ? [] : lines.slice(start),
      };
    });
}

function tally(lines) {
  const count = (sign) => lines.filter((line) => line[0] === sign).length;
  return h("span.tally.mono", h("span.good", `+${count("+")}`), " ", h("span.bad", `−${count("-")}`));
}

function drawFile(file, open) {
  const lines = h("pre.numbered");
  const draw = () => lines.firstChild || file.lines.forEach(numbering(lines));
  if (open) draw();
  return h(
    "details.box",
    { open, ontoggle: draw },
    h("summary", h("b.mono.clip", file.name), h("span.dim.clip", file.how), tally(file.lines)),
    lines,
  );
}

function numbering(element) {
  let number = 0;
  return (line) => {
    const hunk = line.match(/^@@ \S+ \+(\d+)/);
    if (hunk) number = Number(hunk[1]);
    const shown = hunk || "-\\".includes(line[0]) ? "" : number++;
    element.append(h("span.change", { class: lineKind(line), "data-line": shown }, line || " "));
  };
}
