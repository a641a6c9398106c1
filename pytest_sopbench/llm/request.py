"""A request as it is matched and stored: its content, with no host, header or credential."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from pytest_sopbench.llm.digest import request_digest

HOST = "https://recorded.invalid"
SHORTEST_SECRET = 8

_MODEL_IN_PATH = re.compile(r"/models/([^/:]+):(?:stream)?(?:generateContent|rawPredict)", re.I)
_ACCOUNT = re.compile(r"(?<=:)\d{12}(?=:)|(?<=%3A)\d{12}(?=%3A)")


@dataclass(slots=True)
class Request:
    method: str
    path: str
    body: Any
    digest: str
    api: str | None
    """Which provider's API this is, if it is one that we know."""

    @classmethod
    def of(cls, method: str, path: str, body: Any, api: str | None) -> Request:
        return cls(method, path, body, request_digest(method, path, body), api)

    @property
    def uri(self) -> str:
        """Holds the digest, so that vcrpy's default matchers match on the whole content."""
        return f"{HOST}{self.path}{'&' if '?' in self.path else '?'}digest={self.digest}"

    @property
    def model(self) -> str:
        if self.api == "bedrock":
            return unquote(self.path.removeprefix("/model/").rpartition("/")[0])
        if isinstance(self.body, dict) and "model" in self.body:
            return str(self.body["model"])
        # Google's APIs name the model in the path.
        in_path = _MODEL_IN_PATH.search(unquote(self.path))
        return in_path[1] if in_path else ""

    @property
    def has_known_reply(self) -> bool:
        """Bedrock's ``invoke`` answers in the format of each model's maker."""
        if self.api == "bedrock" and "/invoke" in self.path:
            return isinstance(self.body, dict) and "anthropic_version" in self.body
        return self.api is not None

    @property
    def is_model_call(self) -> bool:
        return (
            self.api is not None
            or bool(self.model)
            or (isinstance(self.body, dict) and "contents" in self.body)
        )


def without_account(text: str) -> str:
    return _ACCOUNT.sub("0" * 12, text) if "arn" in text else text
