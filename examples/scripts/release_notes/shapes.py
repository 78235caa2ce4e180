from pydantic import BaseModel, Field


class Notes(BaseModel):
    headline: str = Field(max_length=80)
    body: str = Field(description="Markdown, starting with a heading.")
