// A window on the transcript: the latest rows as they come, or those around a place that was searched for.

import { follow, get, runPath } from "./api.js";
import { fill, h, toast, update } from "./dom.js";
import { searchField } from "./paging.js";
import { rowWriter } from "./rows.js";

const KEPT = 600;
const MAX_HELD = 3000;
const ROWS_ABOVE = 20;

export function transcriptPanel({ run, signal, chosen, choose, moved }) {
  const list = h("ol.rows");
  const earlier = h("button.quiet.earlier", { hidden: true, onclick: loadEarlier }, "Load earlier");
  const later = h("button.quiet.earlier", { hidden: true, onclick: loadLater }, "Load later");
  const doing = h("div.doing");
  const scroller = h("div.scroll", { tabindex: 0, "aria-label": "Rows", onscroll }, earlier, list, later, doing);
  const latest = h("button.latest", { hidden: true, onclick: () => (feed.stopped ? load() : toEnd()) }, "↓ Latest");
  const scope = h("span.scope");
  const own = h("input", { type: "checkbox", onchange: () => list.classList.toggle("with-own", own.checked) });
  const onkeydown = (event) => event.key === "Enter" && search.value.trim() && find("text", search.value);
  const search = searchField("Search", null, {
    "aria-label": "Search the transcript",
    onkeydown,
  });
  const tools = h(
    "div.tools",
    search,
    h("button.quiet", { onclick: toStart }, "Start"),
    h("button.quiet", { onclick: () => find("failure") }, "Next failure"),
    h("button.quiet", { onclick: () => find("question") }, "Next question"),
    h("label", own, "Submit and report calls"),
  );
  const element = h("div.transcript", tools, scope, scroller, latest);
  let state;
  let feed;
  let atEnd = true;
  let lastTop = 0;

  const path = (visit) => runPath(run, visit ? `visits/${encodeURIComponent(visit)}/rows` : "rows/recent");

  function onscroll() {
    const { scrollTop, scrollHeight, clientHeight } = scroller;
    if (!clientHeight) return;
    atEnd = !feed.after && (scrollHeight - scrollTop - clientHeight < 40 || (atEnd && scrollTop >= lastTop));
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
    later.hidden = !feed.after;
  }

  /** The latest rows, or those beyond the cursor `after`. False if they did not come, or are no longer wanted. */
  async function load(after) {
    feed?.ending.abort();
    const mine = (feed = {
      visit: chosen.visit,
      ending: new AbortController(),
      rows: [],
      before: null,
      cursor: Infinity,
    });
    try {
      Object.assign(mine, await get(path(mine.visit), { after }));
    } catch (error) {
      mine.failed = true;
      if (error.status === 404 && mine.visit && feed === mine) choose({ visit: null });
      return false;
    }
    if (feed !== mine) return false;
    redraw();
    listen(mine);
    if (after === undefined) toEnd();
    else [atEnd, latest.hidden, scroller.scrollTop, lastTop] = [false, false, 0, 0];
    return true;
  }

  function listen(mine) {
    mine.ending.abort();
    mine.ending = new AbortController();
    mine.stopped = Boolean(mine.after);
    const ending = AbortSignal.any([signal, mine.ending.signal]);
    follow(run, { after: mine.cursor, visit: mine.visit, onRow, onCursor, signal: ending });
  }

  async function toStart() {
    if (await load(0)) feed.found = 0;
  }

  async function find(kind, q) {
    const top = scroller.getBoundingClientRect().top;
    const inSight = [...list.children].find((item) => item.getBoundingClientRect().bottom > top);
    const after = feed.found ?? (atEnd ? 0 : Number(inSight?.dataset.cursor ?? 1) - 1);
    const query = { kind, q, after, visit: chosen.visit };
    const found = await get(runPath(run, "rows/find"), query).catch((error) => toast(error.message, "bad"));
    if (found?.cursor) await reveal(found.cursor);
    else if (found) toast(kind === "text" ? "No row has that text." : `There is no ${kind}.`);
  }

  async function reveal(cursor) {
    const isLoaded = feed?.visit === chosen.visit && feed.rows.some((row) => row.cursor === cursor);
    if (!isLoaded && !(await load(Math.max(0, cursor - ROWS_ABOVE)))) return;
    const target = list.querySelector(`[data-cursor="${feed.rows.find((row) => row.cursor >= cursor)?.cursor}"]`);
    if (!target) return;
    const item = target.closest(".row");
    feed.found = cursor;
    list.querySelector(".found")?.classList.remove("found");
    item.classList.add("found");
    item.querySelector("details")?.setAttribute("open", "");
    target.querySelector(".more")?.click();
    if (item.matches(".own") && !own.checked) own.click();
    [atEnd, latest.hidden] = [false, false];
    item.scrollIntoView({ block: "center" });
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

  async function loadLater() {
    const [mine, { after }] = [feed, feed];
    const page = await get(path(mine.visit), { after }).catch((error) => toast(error.message, "bad"));
    if (!page || feed !== mine || mine.after !== after) return;
    Object.assign(mine, { rows: [...mine.rows, ...page.rows], after: page.after, cursor: page.cursor });
    page.rows.forEach(mine.write);
    later.hidden = !mine.after;
    listen(mine);
  }

  const resizing = new ResizeObserver(() => feed && atEnd && toEnd());
  resizing.observe(scroller);
  signal.addEventListener("abort", () => resizing.disconnect());

  return {
    element,
    show(latestState) {
      state = latestState;
      const farBehind = feed && atEnd && !document.hidden && state.run.cursor - feed.cursor > MAX_HELD;
      const { row } = chosen;
      chosen.row = null;
      if (row) reveal(Number(row));
      else if (!feed || feed.failed || feed.visit !== chosen.visit || farBehind) load();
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
