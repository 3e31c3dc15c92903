"""What the user can set about squads. Choices of model live here, never in a repository."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field


@dataclass(frozen=True, slots=True)
class SquadSettings:
    top: str = ""  # A tier's model. Empty is the chat model.
    mid: str = ""
    bottom: str = ""
    reviewers: tuple[str, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)  # A model by a member's name or role.
    method: Literal["auto", "tools", "rewrite"] = "auto"
    attempt_seconds: Annotated[int, Field(ge=1, le=86_400)] = 55
    push_each_todo: bool = False

    @property
    def models(self) -> list[str]:
        names = self.top, self.mid, self.bottom, *self.reviewers, *self.roles.values()
        return [name for name in names if name]
