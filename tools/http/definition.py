"""An HTTP tool as a user writes it in TOML."""

import difflib
import hashlib
import re
import tomllib
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import from_json, to_jsonable_python

from coterie.storage.errors import CoterieError
from coterie.tools.http.curator import Layout
from coterie.tools.http.templates import masked, slots

_MAX_DEPTH = 40
_TOOL_NAME = re.compile(r"[\w.-]{1,64}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_ADDRESS = re.compile(r"(?:https?://|\x01)([^/?#]*)", re.IGNORECASE)
# The keywords of JSON Schema that check nothing by themselves.
_SCHEMA_NOTES = {"$schema", "$id", "$defs", "$comment", "definitions", "then", "else"}
_SCHEMA_NOTES |= {"title", "description", "examples", "default"}


def _table_or_json(value: Any) -> Any:
    """Schemas and bodies are usually copied from an API's manual, as JSON."""
    is_json = isinstance(value, str) and re.match(r'\s*(\{\s*["}]|\[\s*[{"\[])', value)
    return from_json(value) if is_json else value


_Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
_Table = dict[str, Any]


class HttpDefinition(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    name: str
    description: str
    url: str
    method: Annotated[_Method, BeforeValidator(lambda given: str(given).strip().upper())] = "GET"
    enabled: bool = True
    read_only: bool | None = None
    timeout: float = Field(30, gt=0, le=600)
    basic_auth: str = ""
    headers: dict[str, str] = {}
    query: _Table = {}
    body: Annotated[_Table | list[Any] | str | None, BeforeValidator(_table_or_json)] = None
    fixed: _Table = {}  # Arguments that the model neither sees nor sets.
    parameters: Annotated[_Table | None, BeforeValidator(_table_or_json)] = None
    curator: Layout | None = None

    @property
    def summary(self) -> str:
        return " ".join(self.description.split())

    @property
    def only_reads(self) -> bool:
        return self.method in ("GET", "HEAD") if self.read_only is None else self.read_only

    @property
    def slots(self) -> list[str]:
        return [*dict.fromkeys(slots([self.url, self.headers, self.query, self.body]))]

    @property
    def identity(self) -> str:
        """What is sent and where, so that rewording a tool keeps its approval."""
        sent = {"method", "url", "basic_auth", "headers", "query", "body", "fixed"}
        return hashlib.sha256(self.model_dump_json(include=sent).encode()).hexdigest()[:16]

    def shown_parameters(self) -> dict[str, Any]:
        """The schema that the model sees. With none in the file, each slot is required text."""
        inferred = {"properties": {name: {"type": "string"} for name in self.slots}}
        schema = self.parameters or inferred | {"required": self.slots}
        shown = {k: v for k, v in schema.get("properties", {}).items() if k not in self.fixed}
        in_path = [
            name
            for name in slots(split_url(self.url)[0])
            if name in shown and "default" not in shown[name]
        ]
        required = [n for n in dict.fromkeys([*schema.get("required", ()), *in_path]) if n in shown]
        rest = {key: value for key, value in schema.items() if key != "required"}
        whole = {"type": "object"} | rest | {"properties": shown}
        return whole | {"required": required} if required else whole


class _KeyFault(Exception):
    """The key at fault, then what is wrong."""


def split_url(template: str) -> tuple[str, list[str]]:
    """The part before the query, and the query's pairs."""
    address, _, query = template.strip().partition("#")[0].partition("?")
    return address, [*filter(None, query.split("&"))]


def _read_table(source: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(_plainly_spaced(source))
        return {key.casefold(): value for key, value in to_jsonable_python(table).items()}
    except (ValueError, RecursionError) as error:
        raise CoterieError(f"It is not valid TOML: {error}.") from error


def with_enabled(text: str, enabled: bool) -> str:
    """An HTTP tool's text with that one key changed, and its comments kept."""
    import tomlkit

    try:
        document = tomlkit.parse(_plainly_spaced(text))
    except tomlkit.exceptions.TOMLKitError as error:
        raise CoterieError(f"It is not valid TOML: {error}.") from error
    document[next((key for key in document if key.casefold() == "enabled"), "enabled")] = enabled
    return document.as_string()


def _plainly_spaced(source: str) -> str:
    """Text pasted from a web page is spaced with no-break spaces, which TOML does not accept."""
    return source.replace("\N{NO-BREAK SPACE}", " ")


def parse_definition(source: str, default_name: str) -> HttpDefinition:
    try:
        definition = _validated({"name": "_".join(default_name.split())} | _read_table(source))
        _check_depth(definition)
        _check_basics(definition)
        _check_url(definition.url)
        _check_parameters(definition)
    except _KeyFault as fault:
        key, problem = fault.args
        found = re.search(rf"(?im)^[ \t\[]*(?:[\w.-]+\.)?\"?{re.escape(key)}\b", source)
        line = f"Line {source.count(chr(10), 0, found.start()) + 1}: " if found else ""
        raise CoterieError(line + problem) from None
    return definition


def _validated(table: dict[str, Any]) -> HttpDefinition:
    try:
        return HttpDefinition.model_validate(table)
    except ValidationError as error:
        # A misspelt key also shows as a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
    top, *inner = map(str, first["loc"][:2])
    place = [top, *(part for part in inner if "[" not in part)]  # Not a union's member, as list[].
    key = place[-1]
    if first["type"] == "missing":
        raise _KeyFault(key, f'It needs a line `{key} = "..."`, above the first [table].')
    if first["type"] == "extra_forbidden":
        keys = [*(Layout if len(place) > 1 else HttpDefinition).model_fields]
        close = difflib.get_close_matches(key, keys, n=1)
        advice = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(keys)}."
        raise _KeyFault(key, f"There is no key {key!r}; {advice}")
    cause = first["msg"].removeprefix("Value error, ")
    raise _KeyFault(key, f"`{'.'.join(place)}` is wrong: {cause[0].lower()}{cause[1:]}.")


def _check_depth(definition: HttpDefinition) -> None:
    def is_deeper(value: Any, levels: int) -> bool:
        if not isinstance(value, dict | list):
            return False
        items = value.values() if isinstance(value, dict) else value
        return not levels or any(is_deeper(item, levels - 1) for item in items)

    for key, value in definition:
        if is_deeper(value, _MAX_DEPTH):
            raise _KeyFault(key, f"`{key}` is nested more than {_MAX_DEPTH} levels deep.")


def _check_basics(definition: HttpDefinition) -> None:
    if not _TOOL_NAME.fullmatch(definition.name):
        raise _KeyFault("name", "A name has 1 to 64 letters, digits, dots, dashes or underscores.")
    if not definition.description.strip():
        raise _KeyFault("description", "Say in `description` what the tool does.")
    # In TOML, a line below a [table] belongs to it. `enabled = false` must not get lost so.
    for table in ("headers", "query", "fixed"):
        for key in getattr(definition, table).keys() & {"enabled", "read_only", "basic_auth"}:
            if table == "headers" or isinstance(getattr(definition, table)[key], bool):
                raise _KeyFault(key, f"`{key}` is inside [{table}]; move it above the tables.")
    for name, value in definition.headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise _KeyFault(name, f"{name!r} cannot be the name of a header.")
        if name.casefold() == "host" and any(slots(value)):
            raise _KeyFault(name, "An argument cannot choose the host; write it out.")
        plain = name.casefold() != "content-type" or value.casefold().startswith("text/plain")
        if not plain and isinstance(definition.body, str) and any(slots(definition.body)):
            raise _KeyFault("body", f"Arguments cannot be escaped in {value}; use a [body] table.")
    if definition.body is not None and definition.method in ("GET", "HEAD"):
        raise _KeyFault("body", f'{definition.method} sends no body; add `method = "POST"`.')
    for key in ("fixed", "basic_auth"):
        if any(slots(getattr(definition, key))):
            raise _KeyFault(key, f"`{key}` can hold a ${{SECRET}}, but no {{slot}}.")


def _check_url(template: str) -> None:
    url = masked(template.strip(), secret="\x01", slot="\x02")
    address = _ADDRESS.match(url)
    if url.startswith("\x02") or (address and "\x02" in address[1]):
        raise _KeyFault("url", "An argument cannot choose the host; put slots after its slash.")
    if not address or not (address[1] or url.startswith("\x01")):
        raise _KeyFault("url", "`url` must start with https:// or http:// and a host.")
    if "@" in address[1]:
        raise _KeyFault("url", 'Put the user in `basic_auth = "USER:${PASSWORD}"`, not in `url`.')
    if re.search("[{}]", url):
        raise _KeyFault("url", "`url` has a stray brace. Write a slot as {name}, a brace as %7B.")


def _check_parameters(definition: HttpDefinition) -> None:
    if not (schema := definition.parameters):
        return
    from jsonschema import Draft202012Validator, SchemaError  # Slow to import.
    from jsonschema.validators import validator_for

    try:
        validator_for({"$schema": str(schema.get("$schema"))}, Draft202012Validator).check_schema(
            schema
        )
    except SchemaError as error:
        place = ".".join(["parameters", *map(str, error.absolute_path)])
        key = next((str(p) for p in [*error.absolute_path][1:2]), "parameters")
        kinds = "; use string, integer, number, boolean, array or object"
        advice = kinds if place.endswith(".type") else ""
        raise _KeyFault(key, f"`{place}` is not JSON Schema: {error.message}{advice}.") from None
    for key in schema.keys() - Draft202012Validator.VALIDATORS.keys() - _SCHEMA_NOTES:
        if key in HttpDefinition.model_fields:
            raise _KeyFault(key, f"`{key}` is inside [parameters]; move it above the tables.")
        raise _KeyFault(key, f"Describe the argument {key!r} in [parameters.properties.{key}].")
    if schema.get("type", "object") != "object":
        raise _KeyFault("parameters", '`parameters` must have `type = "object"`.')
    if not isinstance(schema.get("required", []), list):  # As the oldest drafts have it.
        raise _KeyFault("required", "`required` must be a list of the arguments' names.")
    properties = schema.get("properties", {})
    for name, described in properties.items():
        if not isinstance(described, dict):
            raise _KeyFault(name, f'Describe {name!r} with a table, such as {{type = "string"}}.')
        for key in described.keys() & {"enabled", "read_only", "method", "timeout"}:
            raise _KeyFault(key, f"`{key}` is inside the table of {name!r}; move it to the top.")
    for name in [*definition.slots, *schema.get("required", ())]:
        if name not in properties and name not in definition.fixed:
            raise _KeyFault("parameters", f"{name!r} is used, but not in [parameters.properties].")
