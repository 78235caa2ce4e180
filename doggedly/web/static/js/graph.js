// Draws the goals, states or phases where the server placed them.

import { h, svg, update } from "./dom.js";
import { capital } from "./format.js";

const SMALLEST = 0.8;
const MAX_LISTED = 500;
const STATUSES = { pending: "not begun", active: "current", waiting: "waits for you" };

export function graphPanel({ chosen, choose }) {
  const [title, stage] = [h("h2"), h("div.stage")];
  const widen = h("button.quiet.widen.wide", { "aria-pressed": "false", onclick: toggleWidth }, "Widen");
  const element = h("section.graph", h("header", title, widen), stage);
  let followed;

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
      class: `${node.shape} ${node.status}`,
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

  function list(nodes) {
    const current = nodes.findIndex((node) => ["active", "waiting"].includes(node.status));
    const from = Math.max(0, Math.min(current - MAX_LISTED / 2, nodes.length - MAX_LISTED));
    const note = nodes.length > MAX_LISTED && h("p.dim", `${from + 1} to ${from + MAX_LISTED} of ${nodes.length}`);
    return h("div.listed", note, nodes.slice(from, from + MAX_LISTED).map(button));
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

  function followCurrent() {
    const current = stage.querySelector(".node:is(.active, .waiting):not(.group)");
    if (!current || current.dataset.key === followed || chosen.node) return;
    followed = current.dataset.key;
    const [box, frame] = [current.getBoundingClientRect(), stage.getBoundingClientRect()];
    stage.scrollBy(box.x - frame.x - (frame.width - box.width) / 2, box.y - frame.y - (frame.height - box.height) / 2);
  }

  return {
    element,
    show({ graph }) {
      element.hidden = !graph.nodes.length;
      update(title, graph.kind, () => capital(graph.kind));
      update(stage, [graph, chosen.node, stage.clientWidth], () => (graph.size ? drawing(graph) : list(graph.nodes)));
      widen.hidden = widen.ariaPressed === "false" && !(graph.size?.[0] > stage.clientWidth);
      followCurrent();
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
