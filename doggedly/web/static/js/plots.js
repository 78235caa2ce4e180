// Spend against the budget, and metrics, over time.

import { empty, h, svg, update } from "./dom.js";
import { cost, figure, moment, short, usd } from "./format.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [170, 52, 12, 16, 22];
const TWO_COLUMNS = 760;

export function numbersPanel() {
  const element = h("div.plots");

  function draw({ spend, metrics, limits, run }) {
    const columns = element.clientWidth >= TWO_COLUMNS ? 2 : 1;
    const width = (element.clientWidth - 24 * (columns - 1)) / columns - 1;
    const series = (key) => [
      { at: run.started_at, value: 0 },
      ...spend.map((point) => ({ at: point.at, value: point[key] })),
    ];
    const cached = run.usage.cached_tokens > 0 ? `, and ${short(run.usage.cached_tokens)} read from the cache` : "";
    const plots = [
      run.usage.usd > 0 && plot("Cost", cost(run.usage), series("usd"), { width, format: usd, limit: limits.usd }),
      run.usage.tokens > 0 &&
        plot("Tokens", short(run.usage.tokens) + cached, series("tokens"), {
          width,
          format: short,
          limit: limits.tokens,
        }),
      ...Object.entries(metrics).map(([name, points]) => {
        const { best, value } = points.at(-1);
        return plot(name, best === null ? `latest ${figure(value)}` : `best ${figure(best)}`, points, {
          width,
          format: figure,
          dots: true,
        });
      }),
    ].filter(Boolean);
    return plots.length ? plots : empty("Nothing has been spent or measured");
  }

  return {
    element: h("div.scroll.padded", element),
    show: (state) =>
      update(element, [state.spend, state.metrics, state.limits, element.clientWidth], () => draw(state)),
  };
}

/** Round values that cover a range. */
function ticks(low, high) {
  const rough = (high - low || Math.abs(high) || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 2.5, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step - 1e-9) - first);
  return Array.from({ length: count + 1 }, (_, index) => (first + index) * step);
}

function plot(name, summary, points, { width, format, limit, dots }) {
  const values = points.flatMap((point) => [point.value, point.best ?? point.value]);
  // A budget that is far off would flatten the line.
  const near = limit <= 10 * Math.max(...values);
  const scale = ticks(Math.min(...values), Math.max(...values, ...(near ? [limit] : [])));
  const times = points.map((point) => +new Date(point.at));
  const [start, end] = [Math.min(...times), Math.max(...times)];
  const x = (at) => LEFT + ((width - LEFT - RIGHT) * (new Date(at) - start)) / (end - start || 1);
  const y = (value) => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * (value - scale[0])) / (scale.at(-1) - scale[0]);
  const level = (value, kind) => svg("line", { class: kind, x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) });
  const steps = points
    .map((point, index) => `${index ? "H" : "M"}${x(point.at)}${index ? "V" : " "}${y(point.best ?? point.value)}`)
    .join("");
  const drawing = svg(
    "svg",
    { width, height: HEIGHT, role: "img", "aria-label": `${name}: ${summary}` },
    scale.map((value) => [
      level(value, "grid"),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
    ]),
    !dots && svg("path.area", { d: `${steps}V${y(scale[0])}H${LEFT}Z` }),
    svg("path.curve", { d: steps }),
    dots &&
      points.map((point) =>
        svg(
          "circle",
          { cx: x(point.at), cy: y(point.value), r: 3 },
          svg("title", `${format(point.value)} at ${moment(point.at)}`),
        ),
      ),
    near && [level(limit, "limit"), svg("text.limit", { x: LEFT + 4, y: y(limit) - 5 }, `budget ${format(limit)}`)],
    svg("text", { x: LEFT, y: HEIGHT - 4 }, moment(start)),
    svg("text", { x: width - RIGHT, y: HEIGHT - 4, "text-anchor": "end" }, moment(end)),
  );
  const caption = h(
    "figcaption",
    h("b", name),
    " ",
    h("span.dim", summary, limit && !near && ` (budget ${format(limit)})`),
  );
  return h("figure", { style: { width: `${width}px` } }, caption, drawing);
}
