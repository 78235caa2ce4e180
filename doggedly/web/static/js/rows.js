// Draws the rows of a transcript.

import { get, runPath } from "./api.js";
import { patchLines } from "./changes.js";
import { fill, h, prose, toast } from "./dom.js";
import { clock } from "./format.js";

/** A function that adds a row to the list. A tool's result goes under its call, wherever that is. */
export function rowWriter(run, list, sessionOf) {
  const calls = new Map();
  let speaker;
  return (row) => {
    const key = `${row.session} ${row.call ?? ""}`;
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
    if (row.kind === "call") calls.set(key, item);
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
  return h("details", { open: Boolean(open) }, h("summary.line", line), row.text && body(run, row));
}

function addResult(run, item, row) {
  const details = item.querySelector("details");
  const brief = !row.cut && /^.{1,48}$/.test(row.text ?? "") && row.text;
  item.classList.toggle("bad", row.tone === "bad");
  details.firstChild.append(h("span.gist.clip", row.tone === "bad" ? "failed" : brief));
  details.append(h("div", { "data-cursor": row.cursor }, body(run, { ...row, text: row.text || "(no output)" })));
}

function body(run, row) {
  const spoken = row.kind === "say" || row.kind === "think";
  const draw = ({ text = "", patch }) => (spoken ? prose(text) : patch ? patchLines(text.split("\n")) : text);
  const element = h(spoken ? "div.speech" : "pre", draw(row));
  const onclick = () =>
    get(runPath(run, `rows/${row.cursor}`)).then(
      (whole) => fill(element, draw(whole)),
      (error) => toast(error.message, "bad"),
    );
  if (row.cut) element.append(h("button.more", { onclick }, "Show all"));
  return element;
}
