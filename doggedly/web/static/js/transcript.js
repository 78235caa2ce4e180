// A window on the transcript: the latest rows as they come, and earlier ones on request.

import { follow, get, runPath } from "./api.js";
import { fill, h, toast, update } from "./dom.js";
import { rowWriter } from "./rows.js";

const KEPT = 600;
const MAX_HELD = 3000;

export function transcriptPanel({ run, signal, chosen, choose, moved }) {
  const list = h("ol.rows");
  const earlier = h("button.quiet.earlier", { hidden: true, onclick: loadEarlier }, "Load earlier");
  const doing = h("div.doing");
  const scroller = h("div.scroll", { tabindex: 0, "aria-label": "Rows", onscroll }, earlier, list, doing);
  const latest = h("button.latest", { hidden: true, onclick: () => (feed.stopped ? load() : toEnd()) }, "↓ Latest");
  const scope = h("span.scope");
  const own = h("input", { type: "checkbox", onchange: () => list.classList.toggle("with-own", own.checked) });
  const element = h("div.transcript", h("div.options", scope, h("label", own, "Submit and report calls")), scroller, latest);
  let state;
  let feed;
  let atEnd = true;
  let lastTop = 0;

  const path = (visit) => runPath(run, visit ? `visits/${encodeURIComponent(visit)}/rows` : "rows/recent");

  function onscroll() {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    if (!clientHeight) return;
    atEnd = scrollHeight - scrollTop - clientHeight < 40 || (atEnd && scrollTop >= lastTop);
    lastTop = scrollTop;
    latest.hidden = atEnd && !feed.stopped;
  }

  function toEnd() {
    scroller.scrollTop = scroller.scrollHeight;
    lastTop = scroller.scrollTop;
    [atEnd, latest.hidden] = [true, !feed.stopped];
  }

  function redraw() {
    fill(list);
    feed.write = rowWriter(run, list, (id) => state.sessions.find((session) => session.id === id));
    feed.rows.forEach(feed.write);
    earlier.hidden = feed.before === null;
  }

  async function load() {
    feed?.ending.abort();
    const mine = (feed = {
      visit: chosen.visit,
      ending: new AbortController(),
      rows: [],
      before: null,
      cursor: Infinity,
    });
    try {
      Object.assign(mine, await get(path(mine.visit)));
    } catch (error) {
      mine.failed = true;
      if (error.status === 404 && mine.visit && feed === mine) choose({ visit: null });
      return;
    }
    if (feed !== mine) return;
    redraw();
    toEnd();
    const ending = AbortSignal.any([signal, mine.ending.signal]);
    follow(run, { after: mine.cursor, visit: mine.visit, onRow, onCursor, signal: ending });
  }

  function onRow(row) {
    feed.cursor = row.cursor;
    // Rows that are being read stay where they are. Past a bound, new ones wait for "Latest".
    feed.stopped ||= !atEnd && feed.rows.length >= MAX_HELD;
    if (feed.stopped) return;
    feed.rows.push(row);
    feed.write(row);
    if (atEnd && feed.rows.length > 2 * KEPT) {
      feed.rows = feed.rows.slice(-KEPT);
      feed.before = feed.rows[0].cursor;
      redraw();
      toEnd();
    }
  }

  function onCursor(cursor) {
    feed.cursor = cursor;
    if (atEnd) toEnd();
    moved();
  }

  async function loadEarlier() {
    const [mine, { before }] = [feed, feed];
    const page = await get(path(mine.visit), { before }).catch((error) => toast(error.message, "bad"));
    if (!page || feed !== mine || mine.before !== before) return;
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    Object.assign(mine, { rows: [...page.rows, ...mine.rows], before: page.before });
    redraw();
    atEnd = false;
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  const resizing = new ResizeObserver(() => feed && atEnd && toEnd());
  resizing.observe(scroller);
  signal.addEventListener("abort", () => resizing.disconnect());

  return {
    element,
    show(latestState) {
      state = latestState;
      const farBehind = feed && atEnd && !document.hidden && state.run.cursor - feed.cursor > MAX_HELD;
      if (!feed || feed.failed || feed.visit !== chosen.visit || farBehind) load();
      const name =
        state.sessions.find((session) => session.id === chosen.visit)?.label ??
        `the selected ${state.graph.kind === "goals" ? "attempt" : "visit"}`;
      const clear = h("button.quiet", { onclick: () => choose({ visit: null }) }, "Show the whole run");
      update(scope, [chosen.visit, name], () => chosen.visit && [h("span.clip", `Only ${name}`), clear]);
      const labels = chosen.visit ? [] : Object.values(state.run.doing);
      const changed = update(
        doing,
        labels,
        () =>
          labels.length > 0 && [
            h("i.dot.active"),
            h("span.clip", labels[0], labels.length > 1 && ` and ${labels.length - 1} more`),
          ],
      );
      if (changed && atEnd) toEnd();
    },
  };
}
