from pydantic import BaseModel

from doggedly import asset


class Findings(BaseModel):
    defects: list[str]


def audit_prompt(file: str) -> str:
    return f"{asset('prompts/audit.md')}\nThe file: {file}"
