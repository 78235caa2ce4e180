// Draws the goals, states or phases where the server placed them.

import { h, svg, update } from "./dom.js";
import { capital } from "./format.js";
import { pager, searchField } from "./paging.js";

const SMALLEST = 0.8;
const PAGE = 200;
const STATUSES = { pending: "not begun", active: "current", waiting: "waits for you" };

export function graphPanel({ chosen, choose }) {
  const [title, stage] = [h("h2"), h("div.stage")];
  const widen = h("button.quiet.widen.wide", { "aria-pressed": "false", onclick: toggleWidth }, "Widen");
  const search = searchField("Search by name or status", () => turn(0));
  const element = h("section.graph", h("header", title, widen), search, stage);
  let followed;
  /** In a list. Null until a person turns a page, and then the list no longer follows the run. */
  let offset = null;

  function turn(to) {
    offset = to;
    choose({});
  }

  function toggleWidth() {
    widen.ariaPressed = String(widen.ariaPressed === "false");
    choose({});
  }

  function button(node) {
    const selected = node.id === chosen.node;
    const [left, top, width, height] = (node.box ?? []).map((length) => `${length}px`);
    const style = { left, top, width, height };
    if (!node.id) return node.box && h("i.origin", { style });
    const options = {
      style,
      class: `shape-${node.shape} ${node.status}`,
      title: [node.title, node.about].filter(Boolean).join("\n"),
      "aria-label": `${node.title}, ${STATUSES[node.status] ?? node.status}`,
      "aria-pressed": String(selected),
      "data-key": node.id,
      onclick: () => choose({ node: selected ? null : node.id, visit: null }),
    };
    const below = node.shape !== "group" && [node.note, node.about].filter(Boolean).join(" · ");
    return h(
      "button.node",
      options,
      h("i.dot", { class: node.status }),
      h("b.clip", node.title),
      below && h("small.clip", below),
    );
  }

  function list(all, focus) {
    const wanted = search.value.toLowerCase();
    const nodes = all.filter((node) => `${node.id} ${node.title} ${node.status}`.toLowerCase().includes(wanted));
    const from = offset ?? PAGE * Math.floor(Math.max(0, nodes.indexOf(focus)) / PAGE);
    const pages = pager({ offset: from, size: PAGE, total: nodes.length }, turn);
    return h("div.listed", nodes.slice(from, from + PAGE).map(button), pages);
  }

  function drawing({ size: [width, height], nodes, edges }) {
    const zoom = Math.max(SMALLEST, Math.min(1, (stage.clientWidth - 28) / width));
    const style = { width: `${width}px`, height: `${height}px`, zoom };
    return h(
      "div.canvas",
      { style },
      nodes.map(button),
      svg("svg", { width, height, "aria-hidden": "true" }, edges.map(arrow)),
    );
  }

  function focusOf({ graph, run }) {
    const first = (...statuses) => graph.nodes.find((node) => node.shape !== "group" && statuses.includes(node.status));
    const unfinished = ["failed", "stopped"].includes(run.status) && first("pending");
    return (
      graph.nodes.find((node) => node.id === chosen.node) ?? first("active", "waiting") ?? first("failed") ?? unfinished
    );
  }

  function scrollTo(node) {
    const current = node && stage.querySelector(`.node[data-key="${CSS.escape(node.id)}"]`);
    if (!current || node.id === followed) return;
    followed = node.id;
    if (current === document.activeElement) return;
    const [box, frame] = [current.getBoundingClientRect(), stage.getBoundingClientRect()];
    stage.scrollBy(box.x - frame.x - (frame.width - box.width) / 2, box.y - frame.y - (frame.height - box.height) / 2);
  }

  return {
    element,
    show(state) {
      const [{ graph }, focus] = [state, focusOf(state)];
      element.hidden = !graph.nodes.length;
      search.hidden = Boolean(graph.size);
      update(title, graph.kind, () => capital(graph.kind));
      const shown = [graph, chosen.node, stage.clientWidth, offset, search.value];
      update(stage, shown, () => (graph.size ? drawing(graph) : list(graph.nodes, focus)));
      widen.hidden = widen.ariaPressed === "false" && !(graph.size?.[0] > stage.clientWidth);
      requestAnimationFrame(() => scrollTo(focus)); // The panels beside it take their room first.
    },
  };
}

function arrow({ curve, tip, lines, label, dashed }) {
  const [x, y] = curve.at(-1);
  const [across, down] = [(tip[1] - y) / 2, (x - tip[0]) / 2];
  const text = (line, index) =>
    svg("text", { x: label[0], y: label[1] + 14 * (index - (lines.length - 1) / 2) + 4 }, line);
  return svg(
    "g.edge",
    svg("path", { d: `M${curve[0]} C${curve.slice(1).join(" ")}`, "stroke-dasharray": dashed && "4 3" }),
    svg("polygon", { points: `${tip} ${x + across},${y + down} ${x - across},${y - down}` }),
    label && lines.map(text),
  );
}
