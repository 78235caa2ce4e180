// Changed files by folder.

import { h } from "./dom.js";
import { tally } from "./format.js";

const MOST_UNFOLDED = 100;

export function fileTree(files, reveal) {
  const open = files.length <= MOST_UNFOLDED;

  /** `from` is the length of the folder's path. */
  function entries(within, from) {
    const folderOf = (file) => file.path.slice(from, file.path.indexOf("/", from) + 1 || from);
    const groups = Map.groupBy(within, folderOf);
    const folders = [...groups].filter(([name]) => name).map(([name, inside]) => folder(name, inside, from));
    return [...folders, ...(groups.get("") ?? []).map((file) => leaf(file, from))];
  }

  function folder(name, inside, from) {
    const next = inside[0].path.slice(from + name.length).match(/^[^/]+\//)?.[0];
    if (next && inside.every((file) => file.path.startsWith(name + next, from)))
      return folder(name + next, inside, from);
    const draw = () => element.children.length > 1 || element.append(...entries(inside, from + name.length));
    const element = h("details", { open, ontoggle: draw }, h("summary.clip", name, h("span.dim", ` ${inside.length}`)));
    if (open) draw();
    return element;
  }

  const leaf = (file, from) =>
    h("button", { title: file.path, onclick: () => reveal(file) }, h("span.clip", file.path.slice(from)), tally(file));

  return entries(files, 0);
}
