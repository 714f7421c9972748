"""The question and the answer of every listing."""

from pydantic import BaseModel, ConfigDict, Field


class PageQuery(BaseModel):
    # A misspelt filter must not quietly list everything.
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(default=50, ge=1, le=500)
    cursor: str | None = Field(default=None, description="`next_cursor` of the page before.")


class Page[Item](BaseModel):
    items: list[Item]
    next_cursor: str | None = Field(description="Null on the last page.")
