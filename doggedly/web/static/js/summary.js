// What to know before merging: the outcome and its proof, what the agent and the review said, and changed tests.

import { get, runPath } from "./api.js";
import { h, heading, prose, rich, update } from "./dom.js";
import { capital, counted, runTone, tally } from "./format.js";
import { failure, loader, pager } from "./paging.js";

const PAGE = 50;
const NAMED = 20;

const list = (lines) =>
  lines.length > 0 &&
  h(
    "ul",
    lines.map((line) => h("li", line)),
  );
const section = (title, ...parts) => parts.flat().some(Boolean) && h("section", heading(title), parts);

export function summaryPanel({ run, choose }) {
  const element = h("div.scroll.padded.summary", { tabindex: 0 });
  let [state, told, changes, problem, offset] = [null, null, null, null, 0];

  const fail = (error) => redraw((problem = error));
  const loadTold = loader((found) => redraw((told = found), (problem = null)), fail);
  const loadChanges = loader((found) => redraw((changes = found), (problem = null)), fail);
  const redraw = () => update(element, [state.run, state.red, told, changes?.end, problem?.message], draw);
  const link = (name, change) =>
    h("button.link", { onclick: () => choose({ node: null, visit: null, ...change }) }, name);

  function show(latest) {
    state = latest;
    const { commit, status, origin, goals_total } = state.run;
    loadTold([commit, status, goals_total, offset], () => get(runPath(run, "summary"), { offset, limit: PAGE }));
    if (origin) loadChanges([commit, origin.base], () => get(runPath(run, "changes")));
    redraw();
  }

  function draw() {
    const { run, headline, explanation, evidence } = state;
    const files = changes?.files ?? [];
    const tests = files.filter((file) => file.test);
    const turn = (to) => show(state, (offset = to));
    return [
      h("p.note.outcome", { class: runTone(run) }, h("b", `${capital(headline)}. `), prose(explanation)),
      problem && failure("A part cannot be shown", problem, () => show(state)),
      places(run, files),
      section("What failed", failures()),
      section("Proof", list(evidence)),
      section("The agent's caveats", list(run.agent_caveats.map(prose))),
      section("The review", review(run), told?.findings.map(passage)),
      section(
        "Changed tests",
        run.test_changes.map((change, index) => testChange(change, told?.test_diffs[index])),
        list(
          tests
            .slice(0, NAMED)
            .map((file) => [h("span.mono", file.path), h("span.dim", ` ${file.status} `), tally(file)]),
        ),
        tests.length > NAMED && h("p.dim", `And ${tests.length - NAMED} more, which Changes marks.`),
      ),
      section(
        "The agent's summary",
        told?.reports.map(passage),
        told && pager({ offset, size: PAGE, total: told.total }, turn),
      ),
    ];
  }

  function places({ branch, pull_request, pull_request_state, pull_request_problem }, files) {
    const address = /^https?:\/\//.test(pull_request) && { href: pull_request, target: "_blank", rel: "noreferrer" };
    return [
      h(
        "p.facts",
        files.length > 0 && link(`Review ${counted(files.length, "changed file")}`, { tab: "Changes" }),
        branch && h("span.mono", branch),
        address && h("a", address, `Pull request, ${pull_request_state} ↗`),
      ),
      pull_request_problem && h("p.note.warn", pull_request_problem),
    ];
  }

  function failures() {
    const goals = state.run.goals.filter((goal) => goal.status === "failed");
    return list([
      ...goals.map((goal) => [
        `${goal.name || goal.id}, after ${counted(goal.attempts, "attempt")}. `,
        goal.commit && link("Its changes", { tab: "Changes", node: goal.id }),
      ]),
      ...state.red.map((check) => [
        `${check.gate}${check.goal ? ` on ${check.goal}` : ""}: ${check.summary} `,
        link("Its output", { tab: "Transcript", row: check.cursor }),
      ]),
    ]);
  }

  function review({ reviewed, caveats }) {
    if (reviewed === false)
      return [h("p", "No judge has held the diff against the request."), list(caveats.map(prose))];
    return (
      list(caveats.map(prose)) ||
      (reviewed && h("p", "A judge held the diff against the request, and found nothing missing."))
    );
  }

  const passage = ({ title, markup }) => h("div.passage", title && h("h3", title), h("div.speech", rich(markup)));

  const testChange = ({ approved, summary, explanation }, diff) =>
    h(
      "div.passage",
      h(
        "p.note",
        { class: approved ? "plain" : "warn" },
        `Changed ${approved ? "with" : "without"} approval: ${summary}`,
      ),
      h("div.speech", h("p", explanation), diff && rich([diff])),
    );

  return { element, show };
}
