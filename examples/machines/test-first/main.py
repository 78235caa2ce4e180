"""Test-first development: the runtime sees the new test fail before any code may be written."""

from pydantic import BaseModel, Field

from doggedly import Final, Machine, Refuse, State, Submit, shell

TESTS = "python -m unittest discover"


class Inputs(BaseModel):
    behaviour: str = Field(description="What the code should do, and does not yet.")


class Data(Inputs):
    tests: str = ""
    """A digest of the test files, as they were when they failed."""


async def digest() -> str:
    return (await shell("git ls-files -s 'test_*.py' | git hash-object --stdin")).stdout


async def see_red(data: Data) -> str:
    if "FAILED" not in (await shell(TESTS, may_fail=True)).output:
        raise Refuse("no test fails yet. Write one that fails for want of the behaviour, and no code.")
    return await digest()


async def same_tests(data: Data) -> None:
    if await digest() != data.tests:
        raise Refuse("the tests have changed since they were seen to fail. Put them back.")


machine = Machine(
    name="test-first",
    inputs=Inputs,
    data=Data,
    checks=[TESTS],
    must_pass=["red", "green"],
    initial="red",
    states={
        "red": State(
            lambda data: f"Write a test, and nothing else, for this behaviour: {data.behaviour}",
            on={"written": Submit(to="green", effect=see_red, reduce=lambda data, _, tests: {"tests": tests})},
        ),
        "green": State(
            "Write the least code that makes the tests pass. Leave the tests as they are.",
            on={"passing": Submit(to="done", check=TESTS, effect=same_tests)},
        ),
        "done": Final(),
    },
)
