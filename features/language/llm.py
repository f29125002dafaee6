"""Asks an OpenAI-compatible endpoint for JSON, and accepts only replies that pass their question's checks."""

import contextlib
import functools
import json
import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar
from urllib.parse import parse_qsl, urlsplit

from ...domain.errors import AffordexError, UsageError

if TYPE_CHECKING:
    import openai

Answer = TypeVar("Answer")

TRIES = 3
QUOTED = 200
FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt")
OPENAI = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Question(Generic[Answer]):
    step: str
    task: str
    template: str
    """The prompt without what is filled in."""
    prompt: str
    schema: dict[str, Any]
    read: Callable[[Any], Answer]
    """Takes the reply's JSON, and raises `ValueError` with the reason if it is bad."""
    check: Callable[[Answer], None] = lambda answer: None
    """Likewise, for what holds only against this very prompt. A stored reply may have had another."""

    def answer(self, reply: str | None) -> Answer:
        """Reads the first JSON object, after any reasoning, fence or remark that stands before it."""
        text = (reply or "").rpartition("</think>")[2]
        if "{" not in text:
            raise ValueError("it holds no JSON object" if text.strip() else "it is empty")
        try:
            value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
        except (json.JSONDecodeError, RecursionError):
            raise ValueError("its JSON is broken or cut off") from None
        return self.read(value)


class Llm:
    """Making one checks the settings, and contacts nothing. Threads may share it."""

    def __init__(self, model: str) -> None:
        self.model = model
        self.at_once = math.ceil(_positive("AFFORDEX_LLM_CONCURRENCY", 4))
        self._timeout = _positive("AFFORDEX_LLM_TIMEOUT", 120)
        self._url, self._key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
        self._rejected: set[str] = set()
        """The optional parameters that the endpoint does not take."""
        if not self._url and not self._key:
            raise AffordexError(
                f"The LLM {model} needs a key: set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own. "
                "Without --llm and AFFORDEX_LLM, the shipped bank answers."
            )
        if not (self._key.isascii() and self._key.isprintable()):
            raise AffordexError("OPENAI_API_KEY holds characters that no key has. Copy it again.")
        self._name = f"The LLM {model} at {_address(self._url) if self._url else 'OpenAI'}"

    def ask(self, question: Question[Any]) -> str:
        """A reply that `question.answer` accepts."""
        prompt, fault = question.prompt, None
        for _ in range(TRIES):
            reply = self._complete(prompt, question, again=fault is not None)
            try:
                question.check(question.answer(reply))
                return reply
            except ValueError as error:
                fault = error
                # An endpoint that does not sample would answer the same prompt in the same way.
                prompt = f"{question.prompt}\n\nAn earlier reply was refused, because {fault}. Avoid that."
        raise AffordexError(
            f"{self._name} gave {TRIES} unusable replies for the {question.step} of {question.task!r}; "
            f"the last because {fault}. Try another model, or write the entry with `affordex task set`."
        )

    @functools.cached_property
    def _client(self) -> "openai.OpenAI":
        import openai

        # The client would take an empty OPENAI_BASE_URL for an address, and put its paths after a query.
        address, _, query = (self._url or OPENAI).partition("?")
        parameters = dict(parse_qsl(query, keep_blank_values=True))
        return openai.OpenAI(
            # A server of one's own often has no key, but the client insists on one.
            api_key=self._key or "none",
            base_url=address.rstrip("/").removesuffix("/chat/completions"),
            default_query=parameters,
            default_headers={"api-key": self._key} if self._key and "api-version" in parameters else None,
            timeout=self._timeout,
        )

    def _complete(self, prompt: str, question: Question[Any], again: bool) -> str:
        import openai

        request: dict[str, Any] = {"model": self.model, "messages": [{"role": "user", "content": prompt}]}
        schema = {"name": question.step, "schema": question.schema, "strict": True}
        extras: dict[str, Any] = {"response_format": {"type": "json_schema", "json_schema": schema}}
        if again:
            # Small models mostly fail by repeating themselves.
            extras["frequency_penalty"] = 1.5
        try:
            completion = self._create(request, extras)
        except (openai.OpenAIError, json.JSONDecodeError) as error:
            raise AffordexError(f"{self._name} {self._cause(error)}") from None
        reply, refusal = _reply(completion)
        if refusal:
            raise AffordexError(
                f"{self._name} refused to give the {question.step} of {question.task!r} ({self._quoted(refusal)}). "
                "Reword the task, or write its entry with `affordex task set`."
            )
        return reply

    def _create(self, request: dict[str, Any], extras: dict[str, Any]) -> Any:
        """The prompt says what is wanted too, so an endpoint that rejects an extra can answer without it."""
        import openai

        while True:
            sent = {name: value for name, value in extras.items() if name not in self._rejected}
            try:
                return self._client.chat.completions.create(**request, **sent)
            except (openai.BadRequestError, openai.UnprocessableEntityError) as error:
                if not sent or error.code in FILTERED:
                    raise
                self._rejected.add(next((name for name in sent if name in str(error.body)), list(sent)[-1]))

    def _quoted(self, said: object) -> str:
        text = " ".join(str(said or "no reason given").split())
        return (text.replace(self._key, "...") if self._key else text)[:QUOTED]

    def _cause(self, error: Exception) -> str:
        import openai

        again = "Run the command again when it is back: what is finished is kept."
        match error:
            case openai.APITimeoutError():
                return f"did not answer within {self._timeout:g} s (AFFORDEX_LLM_TIMEOUT). {again}"
            case openai.APIConnectionError():
                return f"cannot be reached. Check OPENAI_BASE_URL. {again}"
            case openai.AuthenticationError():
                return "refused the key in OPENAI_API_KEY." if self._key else "needs a key: set OPENAI_API_KEY."
            case openai.APIStatusError(status_code=status):
                said = error.body.get("message") if isinstance(error.body, dict) else error.body
                if error.code in FILTERED:
                    return f"refused a task ({self._quoted(said)}). Reword it, or use `affordex task set`."
                advice = {
                    404: "Check the model's name, and OPENAI_BASE_URL, which usually ends in /v1.",
                    429: "Check your quota, or lower AFFORDEX_LLM_CONCURRENCY. What is finished is kept.",
                }
                return f"answered {status} ({self._quoted(said)}). {advice.get(status, again if status >= 500 else '')}"
            case _:
                return "did not answer as an OpenAI-compatible endpoint does. Check OPENAI_BASE_URL."


def chosen_llm(model: str | None) -> Llm | None:
    """The LLM of `--llm`, else of `AFFORDEX_LLM`. An empty name means none."""
    name = (os.environ.get("AFFORDEX_LLM", "") if model is None else model).strip()
    return Llm(name) if name else None


def _reply(completion: Any) -> tuple[str, str]:
    """The text of a completion, and the reason if it is a refusal."""
    # The client hands on whatever came with status 200, such as a proxy's page or a message without text.
    try:
        choice = completion.choices[0]
        message, ending = choice.message, choice.finish_reason
    except (AttributeError, IndexError, TypeError):
        return "", ""
    content, refusal, *reasoning = (
        _text(getattr(message, field, None)) for field in ("content", "refusal", "reasoning_content", "reasoning")
    )
    if not content.strip() and ending != "length":
        content = _last_object("".join(reasoning))
    return content, refusal or ("its content filter stopped the reply" if ending in FILTERED else "")


def _text(value: object) -> str:
    if isinstance(value, list):
        return "".join(_text(part.get("text")) for part in value if isinstance(part, dict))
    return re.sub("[\ud800-\udfff]", "", value) if isinstance(value, str) else ""


def _last_object(reasoning: str) -> str:
    """Reasoning may quote the prompt's example, or try drafts, before it reaches the answer."""
    found, end = "", 0
    for brace in re.finditer(r"\{", reasoning):
        if brace.start() >= end:
            with contextlib.suppress(json.JSONDecodeError, RecursionError):
                _, end = json.JSONDecoder(strict=False).raw_decode(reasoning, brace.start())
                found = reasoning[brace.start() : end]
    return found


def _address(url: str) -> str:
    """The endpoint as messages name it: without a password or a query."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    except ValueError:
        pass
    raise UsageError("OPENAI_BASE_URL must be an address such as http://127.0.0.1:8080/v1.")


def _positive(name: str, default: float) -> float:
    try:
        if 0 < (value := float(os.environ.get(name) or default)) < math.inf:
            return value
    except ValueError:
        pass
    raise UsageError(f"{name} must be a number above 0, and is {os.environ[name]!r}.")
