"""Request bodies in short: what cases share is stored once, and a history is not repeated.

Matching needs none of this, only the digest. The bodies are kept to explain a stale case and to show a
transcript. docs/reference/recordings.md lists the short forms.
"""

import json
import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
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
_LONG = 500
_LONG_TEXTS_KEPT = 16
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
        self._long_texts: deque[str] = deque(maxlen=_LONG_TEXTS_KEPT)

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
        self._long_texts += [text for text in _long_texts(body) if text not in self._long_texts]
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

    def _text(self, text: str) -> Any:
        """A prompt that grows with each step is stored as what it adds to an earlier one."""
        if len(text) < _LONG or not self._long_texts or _ENCODED.fullmatch(text):
            return self._with_shared(text)
        ends = {earlier: _common_ends(earlier, text) for earlier in self._long_texts}
        earlier = max(ends, key=lambda candidate: sum(ends[candidate]))
        head, tail = ends[earlier]
        whole = self._with_shared(text)
        middle = self._with_shared(text[head : len(text) - tail])
        if len(whole) - len(middle) < _LONG:
            return whole
        return {"$from": digest(earlier, 12), "$head": head, "$middle": middle, "$tail": tail}

    def _with_shared(self, text: str) -> str:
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


def _long_texts(value: Any) -> Iterator[str]:
    if isinstance(value, str) and len(value) >= _LONG:
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _long_texts(item)


def _common_ends(old: str, new: str) -> tuple[int, int]:
    """Return how many characters two texts share at their start, and then at their end."""
    most = min(len(old), len(new))
    head = bisect_left(range(1, most + 1), True, key=lambda size: not new.startswith(old[:size]))
    tail = bisect_left(range(1, most - head + 1), True, key=lambda size: not new.endswith(old[-size:]))
    return head, tail


def common_length(first: Sequence[Any], second: Sequence[Any]) -> int:
    for index, (one, other) in enumerate(zip(first, second, strict=False)):
        if one != other:
            return index
    return min(len(first), len(second))


def expand(interactions: Sequence[Interaction], folder: Path) -> list[Any]:
    """Return the whole bodies again. Raise ``OSError``, ``ValueError`` or the like if a part is lost."""
    expander = _Expander(interactions, folder)
    for interaction in interactions:
        expander.add(json.loads(interaction.body))
    return expander.bodies


def expand_alone(interactions: Sequence[Interaction]) -> list[Any]:
    """Return the bodies as far as the recording itself holds them, without what it shares."""
    expander = _LoneExpander(interactions, Path())
    for interaction in interactions:
        expander.add(json.loads(interaction.body))
    bodies = []
    for body in expander.bodies:
        if key := history_key(body):
            body = {name: value for name, value in body.items() if value is not None}
            body[key] = [message for message in body[key] if message is not None]
        bodies.append(body)
    return bodies


class _Expander:
    """Undoes the short forms of one recording's requests, in order."""

    def __init__(self, interactions: Sequence[Interaction], folder: Path) -> None:
        self.bodies: list[Any] = []
        self._interactions = interactions
        self._folder = folder
        self._shared: dict[str, str] = {}
        self._long_texts: dict[str, str] = {}

    def add(self, short: Any) -> None:
        key = history_key(short)
        if key is None:
            body = self._whole(short)
        else:
            messages = [self._whole(message) for message in short[key]]
            if messages and isinstance(messages[0], dict) and "$as" in messages[0]:
                source = self.bodies[messages[0]["$as"]]
                messages[:1] = source[history_key(source)][: messages[0]["$first"]]
            if "$like" in short:
                body = self.bodies[short["$like"]] | {key: messages}
            else:
                body = {name: messages if name == key else self._whole(short[name]) for name in short}
        self.bodies.append(body)

    def _whole(self, value: Any) -> Any:
        if isinstance(value, dict) and "$reply" in value:
            return sent_back(self._interactions[value["$reply"]].response.data())
        if isinstance(value, dict) and "$shared" in value:
            value = json.loads(self._read_shared(value["$shared"]))
        return self._with_texts(value)

    def _with_texts(self, value: Any) -> Any:
        if isinstance(value, str):
            return _REFERENCE.sub(lambda found: self._read_shared(found[1]), value)
        if isinstance(value, list):
            return [self._with_texts(item) for item in value]
        if not isinstance(value, dict):
            return value
        if value.keys() == {"$from", "$head", "$middle", "$tail"}:
            earlier = self._earlier_text(value["$from"])
            tail = earlier[len(earlier) - value["$tail"] :]
            return earlier[: value["$head"]] + self._with_texts(value["$middle"]) + tail
        return {key: self._with_texts(item) for key, item in value.items()}

    def _earlier_text(self, name: str) -> str:
        for body in reversed(self.bodies):
            if name in self._long_texts:
                break
            self._long_texts |= {digest(text, 12): text for text in _long_texts(body)}
        return self._long_texts[name]

    def _read_shared(self, name: str) -> str:
        if name not in self._shared:
            self._shared[name] = (self._folder / f"{Path(name).name}.txt").read_text(encoding="utf-8")
        return self._shared[name]


class _LoneExpander(_Expander):
    """Gives ``None`` for a shared value, and a stand-in for a text that it cannot reach."""

    def _whole(self, value: Any) -> Any:
        return None if isinstance(value, dict) and "$shared" in value else super()._whole(value)

    def _earlier_text(self, name: str) -> str:
        return ""

    def _read_shared(self, name: str) -> str:
        return "(shared text)"


def shared_names(text: str) -> set[str]:
    """The shared files that a cassette, or another shared file, refers to."""
    return set(re.findall(r'(?:\{\{shared:|\$shared\\?":\s*\\?")([0-9a-f]{12})', text))
