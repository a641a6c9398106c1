"""Request bodies in short: what cases share is stored once, and a history is not repeated.

Matching needs none of this, only the digest. The bodies are kept to explain a stale case and to show a
transcript. docs/recordings.md lists the short forms.
"""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pytest_sopbench.core.json_data import compact_json, digest, map_texts
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.llm.cassettes.cassette import Interaction
from pytest_sopbench.llm.dialects import DIALECTS, sent_back
from pytest_sopbench.llm.response import Response

_HISTORY_KEYS = tuple(dict.fromkeys(dialect.history_key for dialect in DIALECTS))

_REFERENCE = re.compile(r"\{\{shared:([0-9a-f]{12})\}\}")
_WORTH_SHARING = 120
_ENCODED = re.compile(r"(data:[\w/+.-]+;base64,)?[A-Za-z0-9+/=]{200,}")


def history_key(body: Any) -> str | None:
    for key in _HISTORY_KEYS if isinstance(body, dict) else ():
        if isinstance(body.get(key), list):
            return key
    return None


class Compactor:
    """Shortens the requests of one case, in order."""

    def __init__(self, folder: Path, known_texts: Iterable[str]) -> None:
        self._folder = folder
        self._known = [text for text in known_texts if len(text) > _WORTH_SHARING]
        self._histories: list[list[Any]] = []
        self._settings: list[Any] = []
        self._replies: list[Any] = []

    def shorten(self, body: Any, response: Response) -> str:
        key = history_key(body)
        settings = key and {name: value for name, value in body.items() if name != key}
        if key is None:
            short = self._texts(body)
            self._histories.append([])
        elif settings in self._settings:
            short = {"$like": self._settings.index(settings), key: self._history(body[key])}
        else:
            short = {name: self._value(value) for name, value in body.items() if name != key}
            short[key] = self._history(body[key])
        self._settings.append(settings)
        self._replies.append(sent_back(response.data()))
        return compact_json(short)

    def _history(self, messages: list[Any]) -> list[Any]:
        length, source = max(
            ((common_length(earlier, messages), index) for index, earlier in enumerate(self._histories)),
            default=(0, 0),
        )
        self._histories.append(messages)
        if length:
            return [{"$as": source, "$first": length}, *map(self._message, messages[length:])]
        # What comes before a conversation's first question is a system prompt or a worked example.
        return [*map(self._value, messages[:-1]), *self._texts(messages[-1:])]

    def _message(self, message: Any) -> Any:
        return {"$reply": self._replies.index(message)} if message in self._replies else self._texts(message)

    def _value(self, value: Any) -> Any:
        short = self._texts(value)
        if len(compact_json(short)) <= _WORTH_SHARING:
            return short
        return {"$shared": self._share(json.dumps(short, ensure_ascii=False, indent=1))}

    def _texts(self, value: Any) -> Any:
        return map_texts(value, self._text, spare=("signature",))

    def _text(self, text: str) -> str:
        if len(text) <= _WORTH_SHARING:
            return text
        for known in [text] if _ENCODED.fullmatch(text) else self._known:
            if known in text:
                text = text.replace(known, f"{{{{shared:{self._share(known)}}}}}")
        return text

    def _share(self, text: str) -> str:
        name = digest(text, 12)
        path = self._folder / f"{name}.txt"
        if not path.exists():
            write_atomically(path, text)
        return name


def common_length(first: Sequence[Any], second: Sequence[Any]) -> int:
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))


def expand(interactions: Sequence[Interaction], folder: Path) -> list[Any]:
    """The whole bodies again. Raises ``OSError``, ``ValueError`` or the like if a part is lost."""
    texts: dict[str, str] = {}

    def shared(name: str) -> str:
        if name not in texts:
            texts[name] = (folder / f"{Path(name).name}.txt").read_text(encoding="utf-8")
        return texts[name]

    def whole(value: Any) -> Any:
        if isinstance(value, dict) and "$reply" in value:
            return sent_back(interactions[value["$reply"]].response.data())
        if isinstance(value, dict) and "$shared" in value:
            value = json.loads(shared(value["$shared"]))
        return map_texts(value, lambda text: _REFERENCE.sub(lambda found: shared(found[1]), text))

    expanded: list[Any] = []
    for body in (json.loads(interaction.body) for interaction in interactions):
        key = history_key(body)
        if key is None:
            expanded.append(whole(body))
            continue
        messages = [whole(message) for message in body[key]]
        if messages and isinstance(messages[0], dict) and "$as" in messages[0]:
            source = expanded[messages[0]["$as"]]
            messages[:1] = source[history_key(source)][: messages[0]["$first"]]
        settings = expanded[body["$like"]] if "$like" in body else {name: whole(body[name]) for name in body}
        expanded.append({**settings, key: messages})
    return expanded


def shared_names(text: str) -> set[str]:
    """The shared files that a cassette, or another shared file, refers to."""
    return set(re.findall(r'(?:\{\{shared:|\$shared\\?":\s*\\?")([0-9a-f]{12})', text))
