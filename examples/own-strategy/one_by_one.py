"""Works through files one at a time. A file whose check stays red is left as it was."""

import shlex

from pydantic import BaseModel, PositiveInt

from doggedly.strategy import Job, asset, check, checkpoint, log, place, work


class Config(BaseModel):
    files: list[str]
    check: str
    tries: PositiveInt = 2


class State(BaseModel):
    done: int = 0


async def run(state: State, job: Job[Config]) -> None:
    for file in job.config.files[state.done :]:
        trial, failure = job.workspace.fork(), ""
        for attempt in range(1, job.config.tries + 1):
            prompt = asset("prompt.md").format(task=job.task.prompt, file=file, failure=failure)
            key = f"{place()}/{state.done}.{attempt}"
            await work(job, prompt, workspace=trial, key=key, label=file, goal="g.task", attempt=attempt)
            verdict = await check(job.config.check.replace("{file}", shlex.quote(file)), workspace=trial)
            if verdict.passed:
                await job.workspace.adopt(trial)
                break
            failure = f"The last try failed its check:\n{verdict.output}"
        else:
            log(f"{file} is left as it was.")
        state.done += 1
        await checkpoint(state)
