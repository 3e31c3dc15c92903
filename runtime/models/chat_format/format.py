"""One model's way of chatting: its prompts, the grammar of its replies, and their parser."""

from collections.abc import Mapping

from coterie.runtime.models.chat_format.grammar import reply_grammar
from coterie.runtime.models.chat_format.lark import Lark
from coterie.runtime.models.chat_format.parser import ReplyParser
from coterie.runtime.models.chat_format.prompt import Prompt, PromptWriter
from coterie.runtime.models.chat_format.special_tokens import BREAK, SpecialTokens
from coterie.runtime.models.chat_format.stand_in import stand_in_template
from coterie.runtime.models.chat_format.template import Template, UnusableTemplateError
from coterie.runtime.models.seam import Request

# With these a model hands over to a tool; no template shows them after a plain reply.
_HANDOVERS = ("<|eom_id|>", "<|tool_response>")


class ChatFormat:
    """`special_tokens` maps the vocabulary's control and user-defined tokens to their ids."""

    def __init__(
        self, template: str | None, special_tokens: Mapping[str, int], bos: str, eos: str
    ) -> None:
        self._tokens = SpecialTokens(special_tokens)
        self._stand_in_name, source = stand_in_template(special_tokens, eos)
        self._writer = self._stand_in = PromptWriter(Template(source, bos, eos), self._tokens)
        self._latest: tuple[Request, Prompt] | None = None
        # Set once a stand-in has been used, which can first happen in `render`.
        self.notice: str | None = None
        try:
            if template and template.strip():
                self._writer = PromptWriter(Template(template, bos, eos), self._tokens)
            else:
                self._notify("This model has no chat template")
        except UnusableTemplateError as error:
            self._notify_failure(error)
        self.has_tools = self._writer.traits.calls is not None
        ends = [self._tokens.at(w.traits.after_reply, 0) for w in (self._writer, self._stand_in)]
        self.stop_texts = frozenset(t for t in (*ends, *_HANDOVERS) if t and t in self._tokens.ids)

    def render(self, request: Request, *, unfinished: bool = False) -> list[str]:
        """The prompt, in chunks to tokenise one by one with special tokens parsed.

        A special token in a message or a tool is split between two chunks, and so stays text.
        With `unfinished`, the prompt ends right after the last message's text.
        """
        prompt = self._write(request, unfinished=True) if unfinished else self._prompt(request)
        return [chunk for chunk in prompt.text.split(BREAK) if chunk]

    def grammar(self, request: Request) -> str | None:
        """An llguidance grammar for the whole reply, or None when anything goes.

        The matcher's tokenizer must count `stop_texts` among its end-of-sequence tokens.
        """
        if request.schema is None and not request.tools:
            return None
        return reply_grammar(Lark(self._tokens), request, self._prompt(request))

    def parser(self, request: Request) -> ReplyParser:
        prompt = self._prompt(request)
        tools = () if request.tool_choice == "none" else request.tools
        return ReplyParser(
            prompt.calls,
            tools,
            prompt.thinking,
            in_thinking=prompt.opens_thinking,
            in_text=bool(request.opening),
        )

    def _prompt(self, request: Request) -> Prompt:
        latest = self._latest  # Read once: another thread may be rendering too.
        if latest is None or latest[0] is not request:
            self._latest = latest = request, self._write(request, unfinished=False)
        return latest[1]

    def _write(self, request: Request, *, unfinished: bool) -> Prompt:
        try:
            return self._writer.write(request, unfinished=unfinished)
        except UnusableTemplateError as error:
            self._notify_failure(error)
            return self._stand_in.write(request, unfinished=unfinished)

    def _notify_failure(self, error: UnusableTemplateError) -> None:
        self._notify(f"This model's chat template failed ({' '.join(str(error).split())[:120]})")

    def _notify(self, cause: str) -> None:
        self.notice = (
            f"{cause}, so the {self._stand_in_name} layout is used. "
            "If replies are poor, try a newer GGUF of the model."
        )
