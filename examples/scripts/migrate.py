import shlex

from pydantic import BaseModel, Field

from doggedly import Workspace, agent, check, parallel, script, shell


class Args(BaseModel):
    old: str = Field(description="The text that must go.")
    new: str = Field(description="What to use in its place.")


async def migrate(file: str, args: Args) -> bool:
    work = Workspace.root().fork()
    await agent(f"In {file}, replace each use of {args.old} with {args.new}. Change no other file.", workspace=work)
    if not await check(f"! grep -F -- {shlex.quote(args.old)} {shlex.quote(file)}", workspace=work):
        return False
    return await Workspace.root().adopt(work, message=f"Migrate {file}")


@script(concurrency=8, checks=["python3 -m compileall -q ."])
async def main(args: Args) -> dict[str, list[str]]:
    """Migrates each Python file in a fork of its own, and merges those that pass."""
    found = await shell(f"git -c core.quotePath=false grep -lF -e {shlex.quote(args.old)} -- '*.py'", may_fail=True)
    files = found.stdout.splitlines()
    done = await parallel((migrate(file, args) for file in files), errors="keep")
    return {
        "migrated": [file for file, merged in zip(files, done, strict=True) if merged is True],
        "left": [file for file, merged in zip(files, done, strict=True) if merged is not True],
    }
