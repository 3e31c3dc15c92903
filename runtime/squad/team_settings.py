"""The settings that a team commits to its repository. They name no model."""

import json
import tomllib
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from coterie.runtime.squad.state import Workflow
from coterie.storage.errors import CoterieError
from coterie.tools.repo.files import Files
from coterie.tools.repo.map.repo_map import DEFAULT_TOKENS

OWN_FILE = ".squad/coterie.toml"
_PI_FILE = ".pi/workflow-settings.json"
_FROM_PI = {
    "checks": ("preflight", "commands"),
    "check_seconds": ("preflight", "timeout"),
    "retries": ("maxRetries",),
    "map_tokens": ("repoMap", "tokenBudget"),
    "push_each_todo": ("git", "pushPerTodo"),
}


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True, slots=True)
class TeamSettings:
    workflow: Workflow = "team"
    checks: tuple[str, ...] = ()
    check_seconds: Annotated[int, Field(ge=1, le=86_400)] = 120
    retries: Annotated[int, Field(ge=1, le=20)] = 5
    map_tokens: Annotated[int, Field(ge=256, le=8192)] = DEFAULT_TOKENS
    push_each_todo: bool = False


def team_settings(files: Files) -> TeamSettings:
    values: dict[str, Any] = {}
    for name, read in ((_PI_FILE, _from_pi), (OWN_FILE, _from_own)):
        try:
            values |= read(text) if (text := files.read_or_new(name).text).strip() else {}
            settings = TypeAdapter(TeamSettings).validate_python(values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise CoterieError(f"{name}: `{fault['loc'][0]}` is wrong. {fault['msg']}.") from error
        except (ValueError, RecursionError) as error:
            raise CoterieError(f"{name} cannot be read: {error}. Fix or remove it.") from error
    return settings


def _from_own(text: str) -> dict[str, Any]:
    values = {key.casefold(): value for key, value in tomllib.loads(text).items()}
    if isinstance(checks := values.get("checks"), str):
        values["checks"] = [checks]
    if isinstance(workflow := values.get("workflow"), str):
        values["workflow"] = workflow.casefold()
    return values


def _from_pi(text: str) -> dict[str, Any]:
    stored, values = json.loads(text), {}
    for ours, keys in _FROM_PI.items():
        value = stored
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if value is not None:
            values[ours] = value
    return values
