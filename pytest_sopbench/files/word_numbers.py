"""Word's automatic numbering. The file holds only the rules, so the numbers must be counted again."""

import re
from dataclasses import dataclass
from typing import Any

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
OFF = (None, "0", "false", "off")

_ROMAN_DIGITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")


def setting(element: Any, path: str) -> str | None:
    """The value at a path such as ``pPr/pStyle``; empty for a bare flag, ``None`` if it is absent."""
    found = None if element is None else element.find("/".join(W + part for part in path.split("/")))
    return None if found is None else str(found.get(f"{W}val", ""))


def is_on(element: Any, path: str) -> bool:
    return setting(element, path) not in OFF


@dataclass(frozen=True)
class Marker:
    """What stands before a list item, and how deep the item lies."""

    text: str
    depth: int


class Numbering:
    """Counts a document's list items, which must be asked for in order."""

    def __init__(self, part: Any) -> None:
        self._lists = {node.get(f"{W}numId"): node for node in part.iter(f"{W}num")}
        self._schemes = {node.get(f"{W}abstractNumId"): node for node in part.iter(f"{W}abstractNum")}
        self._counts: dict[Any, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def next(self, list_id: str, depth: int | None, styles: list[str]) -> Marker | None:
        """Count one more item. With no ``depth``, it is the level that is tied to one of ``styles``."""
        scheme = self._scheme(list_id)
        if scheme is None:
            return None
        overrides = {int(node.get(f"{W}ilvl")): node for node in self._lists[list_id].iter(f"{W}lvlOverride")}
        defined = (*scheme.iter(f"{W}lvl"), *self._lists[list_id].iter(f"{W}lvl"))
        levels = {int(node.get(f"{W}ilvl")): node for node in defined}
        if depth is None:
            depth = next((n for n, level in levels.items() if setting(level, "pStyle") in styles), 0)
        if depth not in levels:
            return None
        # Lists of one scheme share its count, unless one says where it starts.
        counts = self._counts.setdefault(scheme, {})
        restart = setting(overrides.get(depth), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counts[depth] = int(restart) - 1
        self._begun.add((list_id, depth))
        _advance(counts, levels, depth)
        return Marker(_label(counts, levels, depth), depth)

    def _scheme(self, list_id: str) -> Any:
        scheme = self._schemes.get(setting(self._lists.get(list_id), "abstractNumId"))
        if link := setting(scheme, "numStyleLink"):
            return next((node for node in self._schemes.values() if setting(node, "styleLink") == link), None)
        return scheme


def _advance(counts: dict[int, int], levels: dict[int, Any], depth: int) -> None:
    for above in range(depth):
        counts.setdefault(above, _start(levels.get(above)))
    counts[depth] = counts.get(depth, _start(levels[depth]) - 1) + 1
    for below in [level for level in counts if level > depth]:
        if depth < int(setting(levels.get(below), "lvlRestart") or below):
            del counts[below]


def _start(level: Any) -> int:
    return int(setting(level, "start") or 0)


def _label(counts: dict[int, int], levels: dict[int, Any], depth: int) -> str:
    if setting(levels[depth], "numFmt") == "bullet":
        return "-"

    def number(found: re.Match[str]) -> str:
        level = int(found[1]) - 1
        style = "decimal" if is_on(levels[depth], "isLgl") else setting(levels.get(level), "numFmt")
        return _written(counts.get(level, 1), style or "decimal")

    label = re.sub(r"%(\d)", number, setting(levels[depth], "lvlText") or "").strip()
    return f"{label}." if label.isdigit() else label


def _written(number: int, style: str) -> str:
    if style.endswith("Letter") and number > 0:
        text = chr(ord("a") + (number - 1) % 26) * min((number + 25) // 26, 30)
    elif style.endswith("Roman") and 0 < number < 4000:
        text = "m" * (number // 1000)
        for digit, letters in zip(f"{number % 1000:03}", ("cdm", "xlc", "ivx"), strict=True):
            text += _ROMAN_DIGITS[int(digit)].translate(str.maketrans("ivx", letters))
    else:
        text = {"none": "", "decimalZero": f"{number:02}"}.get(style, str(number))
    return text.upper() if style.startswith("upper") else text
