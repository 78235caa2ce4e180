// The gates' verdicts, and the spin warnings.

import { get, runPath } from "./api.js";
import { empty, fill, h, keep, update } from "./dom.js";
import { duration, moment } from "./format.js";

const STAGES = { baseline: "on the base commit", final: "in a clean checkout", on_demand: "on demand" };

export function checksPanel({ run }) {
  const [spins, verdicts, head] = [h("div"), h("div"), h("div")];

  function verdict(check, open) {
    const output = h("pre");
    async function ontoggle() {
      if (output.firstChild) return;
      const row = await get(runPath(run, `rows/${check.cursor}`)).catch((error) => ({ text: error.message }));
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

  return {
    element: h("div.scroll.padded", spins, head, verdicts),
    show(state) {
      const failing = state.checks.findLast((check) => !check.passed);
      const stillFails = failing && failing === state.checks.findLast((check) => check.gate === failing.gate);
      keep(
        verdicts,
        state.checks.toReversed(),
        (check) => check.cursor,
        (check) => verdict(check, stillFails && check === failing),
      );
      update(head, !state.checks.length, () =>
        state.checks.length ? h("header.subhead", h("h2", "Verdicts, newest first")) : empty("No check has run"),
      );
      update(
        spins,
        state.spins,
        () =>
          state.spins.length > 0 && [
            h("header.subhead", h("h2", "Spin")),
            h("div.spins", state.spins.toReversed().map(spin)),
          ],
      );
    },
  };
}

const spin = ({ at, hard, seen }) =>
  h("p.note", { class: hard ? "bad" : "warn" }, h("b", hard ? "Stopped" : "Warned"), ` at ${moment(at)}: ${seen}`);
