// Draws the rows of a transcript.

import { get, runPath } from "./api.js";
import { fill, h, prose, rich, toast } from "./dom.js";
import { clock } from "./format.js";

const lineKind = (line) => ({ "+": "added", "-": "removed", "@": "hunk" })[line[0]];
const patchLines = (lines) => lines.map((line) => h("span.change", { class: lineKind(line) }, line || " "));

/**
 * A function that adds a row to the list. A tool's result goes under its call, wherever that is. Where calls with no
 * ids overlap, a result stands alone. What a person opens is noted on the row, so that it can be drawn again.
 */
export function rowWriter(run, list, sessionOf) {
  const calls = new Map();
  const previous = new Map();
  let speaker;
  return (row) => {
    const key = `${row.session} ${row.call ?? ""}`;
    const overlaps = !row.call && previous.get(row.session) === "call";
    previous.set(row.session, row.kind);
    if (row.kind === "result" && calls.has(key)) {
      addResult(run, calls.get(key), row);
      calls.delete(key);
      return;
    }
    const item = h("li.row", {
      class: `${row.kind} ${row.tone ?? "plain"}${row.own ? " own" : ""}`,
      "data-cursor": row.cursor,
    });
    if (row.session) item.style.setProperty("--hue", hue(row.session));
    const turns = row.session && row.session !== speaker && row.kind !== "start" && !row.own;
    const who = turns && h("div.who.clip", sessionOf(row.session)?.label ?? row.session);
    if (row.session && !row.own) speaker = row.session;
    list.append(
      fill(item, who, h("time", { title: new Date(row.at).toLocaleString() }, clock(row.at)), content(run, row)),
    );
    if (row.kind === "call" && overlaps) calls.delete(key);
    else if (row.kind === "call") calls.set(key, item);
  };
}

/** Tells apart sessions that run side by side under the same label. */
const hue = (session) =>
  150 + (([...session].reduce((sum, letter) => (sum * 131 + letter.charCodeAt(0)) % 9973, 0) * 67) % 200);

function content(run, row) {
  if (row.kind === "say" || row.kind === "think") return body(run, row);
  const label = row.kind === "result" ? "Result" : row.tool;
  const title = row.title ?? (row.text ?? "").split("\n")[0];
  const line = [label ? h("b.tool", label) : h("i.dot"), h("span.what", label ? title : prose(title))];
  if (!row.text && row.kind !== "call") return h("div.line", line);
  const open =
    row.text && (row.kind === "person" || row.kind === "mark" || (row.kind === "check" && row.tone === "bad"));
  const ontoggle = (event) => (row.open = event.target.open);
  return h(
    "details",
    { open: Boolean(row.open ?? open), ontoggle },
    h("summary.line", line),
    row.text && body(run, row),
  );
}

function addResult(run, item, row) {
  const details = item.querySelector("details");
  const brief = !row.cut && /^.{1,48}$/.test(row.text ?? "") && row.text;
  item.classList.toggle("bad", row.tone === "bad");
  details.firstChild.append(h("span.gist.clip", row.tone === "bad" ? "failed" : brief));
  details.append(h("div", { "data-cursor": row.cursor }, body(run, row)));
}

function body(run, row) {
  const spoken = row.kind === "say" || row.kind === "think";
  const draw = ({ text, patch, markup }) =>
    spoken ? rich(markup ?? []) : patch ? patchLines(text.split("\n")) : text || "(no output)";
  const element = h(spoken ? "div.speech" : "pre", draw(row));
  const onclick = () =>
    get(runPath(run, `rows/${row.cursor}`)).then(
      (whole) => fill(element, draw(Object.assign(row, whole))),
      (error) => toast(error.message, "bad"),
    );
  if (row.cut) element.append(h("button.more", { onclick }, "Show all"));
  return element;
}
