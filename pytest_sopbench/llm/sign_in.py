"""Finds, by their names, the passwords and tokens that an agent exchanges with a service that is no model."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

from pytest_sopbench.llm.request import SHORTEST_SECRET

# Both are matched against a name in lower case, with nothing but its letters and digits.
_PASSWORD = re.compile(r".*(password|passwd|passphrase|passcode)|(user)?(pwd|pass)")
# Not every name that ends in "token": that of a page or a payment is data, which the agent needs in replay.
_TOKEN = re.compile(
    r"(x|id|user|app|bot|private)?token|authorization|bearer|credentials?|.*(secret|jwt)"
    r"|.*(access|refresh|auth|oauth2?|authentication|authorization|api|bearer|session|security|login|jwt"
    r"|[cx]srf|identity)token|.*(api|access|secret|private|session|auth)key"
)
# A pair of a query or a form, and an element of XML.
_NAMED_IN_TEXT = (
    re.compile(r"((?:^|[?&])([\w.%-]+)=)([^&#\s\"'<>]+)"),
    re.compile(r"(<(?:\w+:)?([\w.-]+)(?:\s[^<>]*)?>)([^<>\s][^<>]*)(?=</)"),
)
_NAMED_IN_PATH = re.compile(r"(?<=/)([\w-]+)/((?=[^/?]*\d)[^/?]{16,})")


def without_credentials(data: Any, stand_in: str, found: set[str], name: str = "") -> Any:
    """Return JSON data or a text with the stand-in for each credential, and add those to ``found``."""
    if isinstance(data, list):
        return [without_credentials(item, stand_in, found, name) for item in data]
    if isinstance(data, dict):
        return {
            key: without_credentials(item, stand_in, found, name if key == "value" else key)
            for key, item in data.items()
        }
    if type(data) in (str, int) and _is_credential(name, str(data)):
        found.add(str(data))
        return stand_in
    return _text_without(data, stand_in, found) if isinstance(data, str) else data


def path_without_credentials(path: str, stand_in: str, found: set[str]) -> str:
    """Do the same for the query of a URL, and for a path such as ``/token/VALUE``."""

    def blanked(match: re.Match[str]) -> str:
        if not _is_credential(match[1], match[2]):
            return match[0]
        found.add(match[2])
        return f"{match[1]}/{stand_in}"

    return _text_without(_NAMED_IN_PATH.sub(blanked, path), stand_in, found)


def _text_without(text: str, stand_in: str, found: set[str]) -> str:
    def blanked(match: re.Match[str]) -> str:
        if not _is_credential(unquote_plus(match[2]), match[3]):
            return match[0]
        found.update((match[3], unquote_plus(match[3])))
        return match[1] + stand_in

    for pattern in _NAMED_IN_TEXT:
        text = pattern.sub(blanked, text)
    return text


def _is_credential(name: str, value: str) -> bool:
    shortest = _shortest_value(name)
    return shortest is not None and len(value) >= shortest


@lru_cache(maxsize=1024)
def _shortest_value(name: str) -> int | None:
    """A short "token" is a word or a coin, but a short password is still one."""
    # Of user[passwd] or data.token, only the last part counts.
    last = re.split(r"[.\[]", name)[-1]
    letters = re.sub(r"[^a-z0-9]", "", last.lower())
    if _PASSWORD.fullmatch(letters):
        return 1
    return SHORTEST_SECRET if _TOKEN.fullmatch(letters) else None
