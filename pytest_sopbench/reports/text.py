"""Makes text from users and models safe to print."""

import re

from pytest_sopbench.core.json_data import shorten

_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
# A runner takes "::" at the start of a line as a command, and the older "##[" anywhere in it.
_COMMAND = re.compile(r"(^[^\S\n]*(?=::)|##(?:vso)?(?=\[))", re.MULTILINE)


def visible(text: str) -> str:
    """Spells out control characters, direction marks and lone surrogates. Tabs and line breaks stay."""
    if text.isprintable():
        return text
    return _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def printable(text: str) -> str:
    """``visible`` text of which no line can be read as a command to a CI runner."""
    return without_commands(visible(text))


def without_commands(text: str) -> str:
    return _COMMAND.sub(r"\1\\", text) if "::" in text or "##" in text else text


def one_line(text: str, limit: int = 2000) -> str:
    """``visible`` text on one line, cut to a length."""
    return shorten(visible(text[: 2 * limit]).replace("\n", "\\n").replace("\t", " "), limit)


def excerpt(text: str, lines: int = 20, width: int = 300) -> str:
    """The first lines of a text, ``visible`` and each cut to a length."""
    parts = text.replace("\r\n", "\n").strip("\n").split("\n", lines)
    kept = [shorten(visible(line[: width + 1]), width) for line in parts[:lines]]
    return "\n".join(kept + ["..."] * (len(parts) > lines))


def columns(text: str) -> int:
    """How many columns of a terminal the text takes."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    width: int = wcswidth(text)
    return width if width >= 0 else len(text)
