"""The paid calls of a case that has no recording of them yet, written as they are made.

The file lies beside the recording, has one JSON object to a line, and is removed once the recording is
written. So an outage, a crash or Ctrl-C loses nothing, and replaces no good recording.
"""

from __future__ import annotations

import json
from collections import defaultdict, deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.llm.cassettes.cassette import FORMAT, Interaction, read_interaction, stored_interaction

SUFFIX = ".unfinished"


class Journal:
    """Hands out what earlier attempts at one case paid for, and adds what this one does."""

    def __init__(self, recording: Path) -> None:
        self._path = recording.with_suffix(SUFFIX)
        self._interactions: dict[str, deque[Interaction]] = defaultdict(deque)
        self._results: dict[str, deque[dict[str, Any]]] = defaultdict(deque)
        self._unwritten: list[dict[str, Any]] = []
        if self._path.is_file():
            self._read()

    def _read(self) -> None:
        for line in self._path.read_bytes().splitlines():
            # A run that was killed may have left half a line.
            with suppress(ValueError, LookupError, TypeError):
                entry = json.loads(line)
                if entry["format"] > FORMAT:
                    continue
                if "result" in entry:
                    self._results[entry["key"]].append(entry["result"])
                else:
                    interaction = read_interaction(entry)
                    self._interactions[interaction.digest].append(interaction)

    def take_interaction(self, digest: str) -> Interaction | None:
        waiting = self._interactions.get(digest)
        return waiting.popleft() if waiting else None

    def take_result(self, key: str) -> dict[str, Any] | None:
        waiting = self._results.get(key)
        return waiting.popleft() if waiting else None

    def add_result(self, key: str, result: dict[str, Any]) -> None:
        """Keep a volatile tool's result, with the next paid call: that call's request holds it."""
        self._unwritten.append({"key": key, "result": result})

    def add_interaction(self, interaction: Interaction) -> None:
        entries, self._unwritten = [*self._unwritten, stored_interaction(interaction)], []
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write("".join(f"\n{compact_json({'format': FORMAT} | entry)}" for entry in entries))

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
