// The diff of one file. It is loaded once it is open and near the visible part of the list.

import { get, runPath } from "./api.js";
import { fill, h, rich } from "./dom.js";
import { counted, tally } from "./format.js";
import { failure } from "./paging.js";

const MOST_UNFOLDED = 1000;

export function fileView(run, file, comments, nearSight) {
  const size = (file.added ?? 0) + (file.removed ?? 0);
  const folded = file.generated || file.binary || !size || size > MOST_UNFOLDED;
  const remarks = [
    file.old_path ? `from ${file.old_path}` : file.status !== "modified" && file.status,
    file.note,
    ...["binary", "generated", "test"].filter((name) => file[name]),
  ];
  const height = Math.min(size + 6, 40) * 18;
  const style = { containIntrinsicHeight: `auto ${32 + (folded ? 0 : height)}px` };
  const body = h("div.diff", { style: { minHeight: `${height}px` } });
  const summary = h(
    "summary",
    h("b.mono.path", file.path),
    h("span.dim", remarks.filter(Boolean).join(", ")),
    tally(file),
  );
  const element = h("details.box", { style, open: !folded, onseen: firstLoad, ontoggle }, summary, body);
  let [lines, total, whole, begun] = [[], 0, false, false];

  function ontoggle() {
    if (element.open) nearSight.observe(element);
    else nearSight.unobserve(element);
  }

  function firstLoad() {
    if (begun) return;
    begun = true;
    if (file.binary) finish(h("p.about", "A binary file."));
    else load(0);
  }

  function finish(...content) {
    body.style.minHeight = "";
    fill(body, content);
    element.dispatchEvent(new Event("loaded"));
  }

  async function load(offset) {
    const { path, old_blob, new_blob } = file;
    try {
      const page = await get(runPath(run, "changes/file"), { path, old_blob, new_blob, offset, whole });
      [lines, total] = [[...lines.slice(0, offset), ...page.lines], page.total];
      redraw();
    } catch (error) {
      const retry = () => load(offset);
      finish(failure("This file cannot be shown", error, retry));
    }
  }

  function redraw() {
    if (!begun || file.binary) return;
    const split = localStorage.split === "true" && file.old_blob && file.new_blob;
    const rest = total - lines.length;
    const showAll = () => [(whole = true), load(0)];
    body.classList.toggle("split", Boolean(split));
    finish(
      (split ? pairs(lines) : lines.map((line) => [line])).map(row),
      !total && h("p.about", "No line has changed."),
      rest > 0 && h("button.quiet", { onclick: () => load(lines.length) }, `Show more (${counted(rest, "line")} left)`),
      !rest &&
        !whole &&
        file.old_blob &&
        file.new_blob &&
        h("button.quiet", { onclick: showAll }, "Show the whole file"),
    );
  }

  function row(sides) {
    if (sides[0]?.kind === "hunk") return h("div.hunk", rich(sides[0].code));
    const element = h("div.pair");
    const cells = sides.map((line, index) => {
      if (!line) return h("div.side.blank");
      const code = h("span.text", rich(line.code ?? []));
      const place = { path: file.path, line: line.new ?? line.old, removed: !line.new, code: code.textContent };
      const numbers = sides.length > 1 ? [index ? line.new : line.old] : [line.old, line.new];
      const label = `Comment on ${place.removed ? "removed " : ""}line ${place.line}`;
      const button = h(
        "button.numbers",
        { "aria-label": label, title: label, onclick: () => comments.edit(place, element).focus() },
        numbers.map((number) => h("i", { "data-line": number })),
      );
      return [h("div.side", { class: line.kind }, button, code), place];
    });
    fill(
      element,
      cells.map((cell) => cell[0] ?? cell),
    );
    for (const cell of cells) if (cell[1] && comments.has(cell[1])) comments.edit(cell[1], element);
    return element;
  }

  return { element, redraw };
}

/** Each run of removed lines beside the added lines that follow it. */
function pairs(lines) {
  const rows = [];
  let unpaired = 0;
  for (const line of lines) {
    if (line.kind === "removed") rows.push([line, null]);
    else if (line.kind === "added" && unpaired < rows.length) rows[unpaired++][1] = line;
    else unpaired = rows.push(line.kind === "added" ? [null, line] : [line, line]);
  }
  return rows;
}
