// The gates' verdicts, and the spin warnings.

import { get, runPath } from "./api.js";
import { empty, fill, h, heading, keep, toast, update } from "./dom.js";
import { duration, moment } from "./format.js";
import { searchField } from "./paging.js";

const PAGE = 200;
const STAGES = { baseline: "on the base commit", final: "in a clean checkout", on_demand: "on demand" };

export function checksPanel({ run }) {
  const [spins, verdicts, head] = [h("div"), h("div"), h("div")];
  const search = searchField("Search by check, goal or failed", () => show(state));
  const [checks, warnings] = ["checks", "spins"].map((name) => growingList(runPath(run, name), () => show(state)));
  let state;

  function verdict(check, open) {
    const output = h("pre");
    let loaded = false;
    async function ontoggle() {
      if (loaded) return;
      const row = await get(runPath(run, `rows/${check.cursor}`)).catch((error) => ({ text: error.message }));
      loaded = "cursor" in row;
      fill(output, row.text || "(no output)");
    }
    const goal = check.gate !== `goal:${check.goal}` && check.goal;
    const where = [goal, STAGES[check.stage], check.by_exit_code && "(by exit code only)"].filter(Boolean).join(" ");
    const summary = h(
      "summary",
      h("i.dot", {
        class: check.passed ? "done" : "failed",
        role: "img",
        "aria-label": check.passed ? "passed" : "failed",
      }),
      h("b", check.gate),
      h("span.dim.where", where),
      h("span.clip.grow", { class: !check.passed && "bad", title: check.summary }, check.summary),
      h("span.dim.mono.wide", check.commit.slice(0, 8)),
      h("span.dim.wide", duration(check.seconds)),
      h("time.dim.wide", moment(check.at)),
    );
    return h("details.box", { open, ontoggle }, summary, output);
  }

  function fits({ gate, goal, summary, passed }) {
    const text = `${gate} ${goal ?? ""} ${summary} ${passed ? "passed" : "failed"}`.toLowerCase();
    return search.value
      .toLowerCase()
      .split(" ")
      .every((word) => text.includes(word));
  }

  function show(latest) {
    state = latest;
    const [all, spun] = [
      checks.with([...state.red, ...state.checks], state.checks),
      warnings.with(state.spins, state.spins),
    ];
    const stands = (check) => state.red.some((each) => each.cursor === check.cursor);
    keep(
      verdicts,
      all.filter(fits).toSorted((a, b) => stands(b) - stands(a)),
      (check) => check.cursor,
      (check) => verdict(check, stands(check)),
    );
    search.hidden = !all.length;
    update(head, !all.length, () => (all.length ? heading("Verdicts") : empty("No check has run")));
    update(spins, spun, () => spun.length > 0 && [heading("Spin"), h("div.spins", spun.map(spin), warnings.button)]);
  }

  return { element: h("div.scroll.padded", spins, head, h("div.tools", search), verdicts, checks.button), show };
}

/** All that has been seen of a list of which the page's state has only the latest, and a button for earlier ones. */
function growingList(path, changed) {
  const known = new Map();
  const button = h("button.quiet.earlier", { hidden: true, onclick }, "Load earlier");
  let before;

  function add(items, page) {
    for (const item of items) known.set(item.cursor, item);
    if (!page) return;
    before = page[0]?.cursor;
    button.hidden = page.length < PAGE;
  }
  async function onclick() {
    const page = await get(path, { before, limit: PAGE }).catch((error) => toast(error.message, "bad"));
    if (page) changed(add(page, page));
  }
  return {
    button,
    /** Newest first. */
    with(items, latest) {
      add(items, (!before || !known.has(latest[0]?.cursor)) && latest);
      return [...known.values()].sort((a, b) => b.cursor - a.cursor);
    },
  };
}

const spin = ({ at, hard, seen }) =>
  h("p.note", { class: hard ? "bad" : "warn" }, h("b", hard ? "Stopped" : "Warned"), ` at ${moment(at)}: ${seen}`);
