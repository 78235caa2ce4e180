// What was asked, and the result.

import { get, runPath } from "./api.js";
import { fill, h, prose, update } from "./dom.js";

const heading = (text) => h("header.subhead", h("h2", text));

export function taskPanel({ run }) {
  const [result, task] = [h("div"), h("div")];
  let asked;
  return {
    element: h("div.scroll.padded", { tabindex: 0 }, result, task),
    async show(state) {
      update(result, state.result, () => state.result && [heading("Result"), h("pre.box", state.result)]);
      if (asked === state.run.execution) return;
      asked = state.run.execution;
      const found = await get(runPath(run, "task")).catch(() => (asked = null));
      const prompt = typeof found?.prompt === "string" && [heading("Prompt"), h("p.speech", prose(found.prompt))];
      fill(task, prompt, heading("Definition"), h("pre.box", JSON.stringify(found, null, 2)));
    },
  };
}
