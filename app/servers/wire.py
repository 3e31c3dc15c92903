"""A chat completion request as OpenAI's clients send it, and the errors that they expect."""

import json
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from coterie.runtime.models.seam import PromptMessage, Request, Sampling
from coterie.storage.messages import ToolCall
from coterie.tools.seam import ToolSpec

MAX_TOOLS = 128
MAX_SCHEMA_CHARACTERS = 200_000  # Of a request's together. Checking so many takes seconds.
_NO_PARAMETERS = {"type": "object", "properties": {}}

# Each fault that is collected takes a thousand times the memory of its text.
type _Many[T] = Annotated[list[T], Field(fail_fast=True)]


class ApiError(Exception):
    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    @property
    def body(self) -> dict[str, Any]:
        kind = "invalid_request_error" if self.status < 500 else "server_error"
        return {"error": {"message": str(self), "type": kind, "param": None, "code": self.code}}


def _as_parts(content: object) -> object:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


class _Part(BaseModel):
    type: str
    text: str | None = None


class _Called(BaseModel):
    name: str
    arguments: str | dict[str, Any] = ""


class _Call(BaseModel):
    id: str
    function: _Called


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[_Many[_Part] | None, BeforeValidator(_as_parts)] = None
    tool_calls: _Many[_Call] | None = None
    tool_call_id: str | None = None


class _Function(BaseModel):
    name: Annotated[str, Field(min_length=1)]
    description: str | None = None
    parameters: dict[str, Any] | None = None


class _Tool(BaseModel):
    type: Literal["function"] = "function"
    function: _Function


class _Shape(BaseModel):
    schema_: dict[str, Any] = Field(alias="schema")


class _Format(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _Shape | None = None


class _StreamOptions(BaseModel):
    include_usage: bool | None = None


class Completion(BaseModel):
    """Keys that are not named here change nothing that a caller relies on, and are passed over."""

    model: str
    messages: Annotated[list[_Message], Field(min_length=1, fail_fast=True)]
    stream: bool | None = None
    stream_options: _StreamOptions | None = None
    tools: Annotated[list[_Tool], Field(max_length=MAX_TOOLS)] | None = None
    tool_choice: Literal["auto", "required", "none"] | _Tool | None = None
    parallel_tool_calls: bool | None = None
    response_format: _Format | None = None
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    seed: int | None = None
    max_tokens: Annotated[int, Field(ge=1)] | None = None
    max_completion_tokens: Annotated[int, Field(ge=1)] | None = None
    stop: Annotated[list[str] | None, Field(max_length=16), BeforeValidator(_as_list)] = None
    n: Literal[1] | None = None
    logprobs: Literal[False] | None = None
    functions: None = None

    @classmethod
    def read(cls, body: bytes) -> Self:
        """Blocks."""
        try:
            completion = cls.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "The body"
            raise ApiError(400, f"{place}: {fault['msg']}.") from None
        completion._check_schemas()
        return completion

    @property
    def stops(self) -> list[str]:
        return [*filter(None, self.stop or ())]

    def sampling(self, usual: Sampling) -> Sampling:
        given: dict[str, Any] = {
            "temperature": self.temperature,
            "top_p": self.top_p,
            "seed": self.seed and self.seed % (2**32 - 1),
            "max_tokens": self.max_completion_tokens or self.max_tokens,
        }
        if self.top_p == 0:
            given |= {"top_p": None, "temperature": 0}
        return replace(usual, **{key: value for key, value in given.items() if value is not None})

    def reply_schema(self) -> dict[str, Any] | None:
        if not (wanted := self.response_format) or wanted.type == "text":
            return None
        if wanted.type == "json_object":
            return {"type": "object"}
        if not wanted.json_schema:
            raise ApiError(400, "response_format needs its json_schema.")
        return wanted.json_schema.schema_

    def prompt(self) -> list[PromptMessage]:
        messages: list[PromptMessage] = []
        calls: dict[str | None, ToolCall] = {}
        for message in self.messages:
            made = tuple(map(_call, message.tool_calls or ()))
            calls |= {call.id: call for call in made}
            answers = calls.get(message.tool_call_id) if message.role == "tool" else None
            if message.role == "tool" and answers is None:
                raise ApiError(400, f"No earlier tool call has the id {message.tool_call_id!r}.")
            role = "system" if message.role == "developer" else message.role
            messages.append(PromptMessage(role, _text(message), made, answers))
        if all(message.role == "system" for message in messages):
            raise ApiError(400, "messages needs one from the user.")
        return messages

    def request(self, usual: Sampling) -> Request:
        tools = tuple(_spec(tool.function) for tool in self.tools or ())
        request = Request(tuple(self.prompt()), tools, sampling=self.sampling(usual))
        if isinstance(choice := self.tool_choice or "auto", _Tool):
            if not (named := tuple(t for t in tools if t.name == choice.function.name)):
                raise ApiError(
                    400, f"tool_choice names {choice.function.name!r}, which is no tool."
                )
            request = replace(request, tool_choice="required", callable=named)
        elif choice == "required" and not tools:
            raise ApiError(400, "tool_choice is required, and there are no tools.")
        else:
            request = replace(request, tool_choice=choice)
        schema = self.reply_schema()
        return request if schema is None else request.following(schema)

    def _check_schemas(self) -> None:
        functions = (tool.function for tool in self.tools or ())
        schemas = [(f"The tool {each.name}", each.parameters or {}) for each in functions]
        schemas.append(("response_format", self.reply_schema() or {}))
        if (size := sum(len(json.dumps(schema)) for _, schema in schemas)) > MAX_SCHEMA_CHARACTERS:
            limit = f"the limit is {MAX_SCHEMA_CHARACTERS:,}"
            raise ApiError(400, f"The JSON Schemas have {size:,} characters, and {limit}.")
        for owner, schema in schemas:
            if schema and (fault := _fault_in(schema)):
                raise ApiError(400, f"{owner} has a faulty JSON Schema: {fault[:300]}.")


def _text(message: _Message) -> str:
    parts = message.content or ()
    for part in parts:
        if part.text is None:
            raise ApiError(400, f"Only text is read, and a message holds {part.type}.")
    return "\n".join(part.text or "" for part in parts)


def _call(call: _Call) -> ToolCall:
    given = call.function.arguments or {}
    try:
        arguments = {**(json.loads(given) if isinstance(given, str) else given)}
    except ValueError, TypeError, RecursionError:
        raise ApiError(400, f"The arguments of the call {call.id!r} are no JSON object.") from None
    return ToolCall(call.function.name, arguments, call.id)


def _spec(function: _Function) -> ToolSpec:
    parameters = function.parameters or _NO_PARAMETERS
    return ToolSpec(function.name, function.description or "", parameters)


def _fault_in(schema: dict[str, Any]) -> str:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    if not isinstance(schema.get("$schema", ""), str):
        return "$schema is not a text"
    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return error.message
    except RecursionError:
        return "it is nested too deeply"
    return ""
