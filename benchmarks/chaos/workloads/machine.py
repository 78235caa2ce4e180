from pydantic import BaseModel

from doggedly import Final, Input, Machine, State, Submit


class Data(BaseModel):
    answer: str = ""


def keep(data: Data, answer: str) -> None:
    data.answer = answer


CHECK = "witness.sh grep -q olive repair"
built = {"done": Submit(to="end", check=CHECK, otherwise="repair")}
machine = Machine(
    agent={"type": "custom", "extra": {"command": ["witness.sh"], "output_format": "jsonl"}},
    data=Data,
    checks=[CHECK],
    initial="plan",
    states={
        "plan": State("Step plan", on={"done": Submit(to="which")}),
        "which": Input("Which one?", Submit(to="build", reduce=keep)),
        "build": State("Step build", on=built),
        "repair": State(lambda data: f"Step repair, with {data.answer}", max_visits=2, on=built),
        "end": Final("success", output=lambda data: data.answer),
    },
)
