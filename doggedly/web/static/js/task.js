// What was asked, and the result.

import { get, runPath } from "./api.js";
import { fill, h, heading, rich, update } from "./dom.js";
import { failure, loader } from "./paging.js";

export function taskPanel({ run }) {
  const [result, task] = [h("div"), h("div")];
  let state;

  const source = ({ title, markup }, index) =>
    h("details.box.source", { open: !index }, h("summary", h("b.mono", title)), rich(markup));

  const load = loader(
    ({ prompt, sources, settings }) =>
      fill(
        task,
        prompt.length > 0 && [heading("Prompt"), h("div.speech", rich(prompt))],
        sources.length > 0 && [heading("Source"), sources.map(source)],
        heading("Definition"),
        h("div.box.source", rich([settings])),
      ),
    (error) =>
      fill(
        task,
        failure("The task cannot be shown", error, () => show(state)),
      ),
  );

  function show(latest) {
    state = latest;
    update(result, state.result, () => state.result && [heading("Result"), h("pre.box", state.result)]);
    load(state.run.execution, () => get(runPath(run, "definition")));
  }

  return { element: h("div.scroll.padded", { tabindex: 0 }, result, task), show };
}
