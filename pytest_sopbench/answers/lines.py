"""Answers given as `Field: value` lines, under headings, or in a closing sentence."""

import re
from collections import deque
from collections.abc import Iterator

from pytest_sopbench.answers.names import Label, Names
from pytest_sopbench.answers.statements import Statement, is_asserted, sentence_before

_SEPARATOR = (
    r"(?:</(?:b|strong)>)?[*_`\"']{0,4}+[ \t]{0,40}+(?:\((?:final|corrected|revised|updated)\)[*_]{0,3}+)?"
    r"(?:(?P<sign>=>|->|[:：→]|=(?!=)|(?<= )[-–—](?= ))|(?<= )(?P<verb>is|should be)\b:?|(?P<heading>$))"
    r"(?:</(?:b|strong)>)?"
)
_CLAUSE_END = re.compile(r"[,;:|>—–，；。]| - ")
_HARMLESS_LEAD = re.compile(
    r"(?:[\W\d_]|(?:the|my|our|final|corrected|revised|updated|so|therefore|thus|hence|and|or|actually"
    r"|here is|here['’]s|step)(?![a-z]))*+",
    re.IGNORECASE,
)
_OWNED_LEAD = re.compile(
    r"\b(?:(?<!for )(?<!of )(?<!behind )(?<!to )my(?: new)?|(?:make|change|set) the)(?: final)? [*_]*+$",
    re.IGNORECASE,
)
_HEADING_LEAD = re.compile(r"(?!- ?$)[^,;:|]*+|[#* ]++step \d++:.*", re.IGNORECASE)
_ABOUT_THE_ANSWER = re.compile(
    r"(?:based|final|as|above|in|now|complete|recorded|correct|\w+ed (?:by|in|on|above))\b", re.IGNORECASE
)
_OTHER_FIELD = re.compile(r"[\w*`][\w *`'()/-]{0,60}+:(?:[*\s]|$)")
_OTHER_BLOCK = re.compile(r"#{1,6} |[|<]|```|[-=*_]{3,}$")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) +")
_LINE = re.compile(r"[^\n]*+\n?")
_BEFORE_BLOCK = re.compile(r"(?:\s++|```[\w-]*+\n|[-=]{3,}+\n)*+")
_VALUE_END = re.compile(
    r"\n|</|(?<= )# |[,;|] \*{0,2}(?:reason(?:ing)?|rationale|confidence|(?:\w{1,20}[ _])?score)\*{0,2}:",
    re.IGNORECASE,
)
_STATUS_MARKS = "✅✔☑❌⛔🚫⚠🟢🟡🟠🔴\ufe0f "
_MOST_LINES = 10_000
_LONGEST_LABEL = 6  # words; more are taken for an explanation


def line_statements(text: str, names: Names) -> Iterator[Statement]:
    """Yield what the labelled lines of a reply say."""
    pattern = rf"(?<![^\W_])(?P<name>{names.pattern})\)?{_SEPARATOR}"
    fields = [
        (found, label, lead)
        for found in deque(re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE), _MOST_LINES)
        if (label := names.find(found["name"])) and (lead := _lead(text, found)) is not None
    ]
    limits = [found.start() - len(lead) for found, _, lead in fields[1:]] + [len(text)]
    for (found, label, lead), limit in zip(fields, limits, strict=False):
        if is_asserted(text, found.start()):
            yield from _statement(text, found, label, lead, max(limit, found.end()))


def _lead(text: str, found: re.Match[str]) -> str | None:
    """Return what precedes a name in its clause, or None if that makes it another name."""
    sentence = sentence_before(text, found.start())
    lead = _CLAUSE_END.split(sentence)[-1]
    if found["heading"] is not None and (found.end() == len(text) or not _HEADING_LEAD.fullmatch(sentence)):
        return None
    if _HARMLESS_LEAD.fullmatch(lead):
        return lead
    owned = _OWNED_LEAD.search(lead)
    return owned[0] if owned and found["heading"] is None else None


def _statement(text: str, found: re.Match[str], label: Label, lead: str, limit: int) -> Iterator[Statement]:
    stop = _VALUE_END.search(text, found.end(), limit)
    end = stop.start() if stop else limit
    written = text[found.end() : end]
    if not stop and limit < len(text):
        written = written.rstrip().rstrip(",;|")
    value: object = _undecorated(written, lead + found[0])
    weak = label.weak
    if found["verb"] and label.own:
        # Only a closing sentence counts, and "The decision is based on step 3" displaces nothing.
        if text[end : end + 200].strip():
            return
        weak = _is_explanation(value) or bool(_ABOUT_THE_ANSWER.match(written.strip()))
    if value in ("", "|", ">", "|-", ">-", "["):
        value, end = _block(text, found.end() if value == "[" else end, limit)
        if value == "" and (found["heading"] is not None or not label.own) and end < len(text):
            return
        weak = weak or (found["heading"] is not None and _is_explanation(value))
    # An "or" stays outside the statement, where it shows that this is one of two offers.
    start = found.start() - len(re.split(r"(?i)\bor\b", lead)[-1])
    yield Statement(start, end, label, value, "heading" if found["heading"] is not None else "line", weak)


def _is_explanation(value: object) -> bool:
    return isinstance(value, str) and len(value.split(None, _LONGEST_LABEL)) > _LONGEST_LABEL


def _undecorated(written: str, before: str) -> str:
    """Close the emphasis that began before the value, as in `**Field:** x` and `**Field: x**`."""
    written = written.strip()
    written = written[:-1] if written.endswith(('",', "',")) else written.rstrip(_STATUS_MARKS) or written
    for mark in ("**", "__", "`", "*"):
        if before.lstrip().removeprefix("* ").count(mark) % 2:
            if written.startswith(mark):
                written = written[len(mark) :].lstrip()
            else:
                written = written.removesuffix(mark + ".").removesuffix(mark)
    return written.strip(_STATUS_MARKS) or written


def _block(text: str, start: int, limit: int) -> tuple[object, int]:
    """Read the paragraph or list under a name."""
    gap = _BEFORE_BLOCK.match(text, start, limit)
    end = first = gap.end() if gap else start
    lines: list[str] = []
    for found in _LINE.finditer(text, first, limit):
        line = found[0].strip()
        item = _ITEM.match(line)
        if not line or _OTHER_BLOCK.match(line) or _OTHER_FIELD.match(line, item.end() if item else 0):
            break
        if found.end() == limit < len(text) and not found[0].endswith("\n"):
            break
        lines.append(line)
        end = found.start() + len(found[0].rstrip())
    items = [line[item.end() :] for line in lines if (item := _ITEM.match(line))]
    if items and len(items) == len(lines):
        return items if len(items) > 1 else items[0], end
    return _undecorated("\n".join(lines), ""), end
