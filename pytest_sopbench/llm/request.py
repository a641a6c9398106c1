"""A request as it is matched and stored: its content, with no host, header or credential."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pytest_sopbench.llm.dialect import Dialect
from pytest_sopbench.llm.digest import request_digest

HOST = "https://recorded.invalid"
CREDENTIAL = "[credential]"
SHORTEST_SECRET = 8
_ACCOUNT = re.compile(r"(?<=:)\d{12}(?=:)|(?<=%3A)\d{12}(?=%3A)")
_NO_REPLY = re.compile(
    r"""(
        /(embeddings|embed|rerank|moderations|count[-_]tokens|responses/(input_tokens|compact))
        | /audio/(speech|transcriptions|translations) | /images/generations
        | :(embedContent|batchEmbedContents|countTokens)
        # Bedrock and Vertex have one path for all kinds of model.
        | /models?/[^/]*(embed|rerank)[^/]*(/invoke|:predict)
    )(\?|$)""",
    re.VERBOSE,
)


@dataclass(slots=True)
class Request:
    """One request of a case. ``dialect`` is the API that its path belongs to, if we know it."""

    method: str
    path: str
    body: Any
    digest: str
    dialect: Dialect | None
    model: str
    is_model_call: bool
    former_digest: str = ""
    """What release 0.1.0 matched on, if that covered a secret which ``digest`` leaves out."""
    former: Callable[[], Request | None] | None = None
    """Makes the same request with the defaults of release 0.1.0, if they differ. Either may be recorded."""
    key: str = ""
    """By which a replay finds ``digest`` without writing the request; see ``request_writer``."""

    @classmethod
    def of(cls, method: str, path: str, body: Any, dialect: Dialect | None) -> Request:
        fields = body if isinstance(body, dict) else {}
        model = dialect.model(path, fields) if dialect else str(fields.get("model", ""))
        is_model_call = dialect is not None or model != "" or "contents" in fields
        return cls(method, path, body, request_digest(method, path, body), dialect, model, is_model_call)

    def forms(self) -> Iterator[Request]:
        """Yield each form in which a recording may hold the request, today's first."""
        yield self
        if self.former and (former := self.former()):
            yield former

    @property
    def uri(self) -> str:
        return recorded_uri(self.path, self.digest)

    @property
    def is_for_no_reply(self) -> bool:
        """Whether it asks a model for something that can hold no tool call, such as an embedding."""
        return _NO_REPLY.search(self.path) is not None

    @property
    def has_known_reply(self) -> bool:
        return self.dialect is not None and self.dialect.has_known_reply(self.path, self.body)


def recorded_uri(path: str, digest: str) -> str:
    """It holds the digest, so that vcrpy's default matchers match on the whole content."""
    separator = "&" if "?" in path else "?"
    return f"{HOST}{path}{separator}digest={digest}"


def without_account(text: str) -> str:
    """Blank the AWS account number in a model's ARN."""
    return _ACCOUNT.sub("0" * 12, text) if "arn" in text else text
