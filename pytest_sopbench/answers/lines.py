"""Answers given as `Field: value` lines, under headings, or in a closing sentence."""

import re
from collections.abc import Iterator

from pytest_sopbench.answers.names import Label, Names
from pytest_sopbench.answers.remarks import STATUS_MARKS, unmarked
from pytest_sopbench.answers.statements import Statement, is_asserted, is_explanation, sentence_before

_SEPARATOR = (
    r"(?:</(?:b|strong)>)?[*_`\"']{0,4}+[ \t]{0,40}+"
    r"(?:\((?:final|corrected|revised|updated|usd|eur|gbp|[$€£])\)[*_]{0,3}+)?"
    r"(?:(?P<sign>=>|->|[:：→]|=(?!=)|(?<= )[-–—](?= )|\?(?=[* ]++(?:yes|no)\b))"
    r"|(?<= )(?P<verb>is|should be)\b:?|(?P<heading>$))"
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
    r"(?:based|final|as|above|in|now|complete|recorded|logged|correct|because|consistent with"
    r"|(?:due|subject) to|\w+ed (?:by|in|on|above))\b",
    re.IGNORECASE,
)
_OTHER_FIELD = re.compile(r"[\w*`][\w *`'()/-]{0,60}+:(?:[*\s]|$)")
_OTHER_BLOCK = re.compile(r"#{1,6} |[|<]|```|[-=*_]{3,}$")
_ITEM = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) +")
_REMARK = re.compile(r"\W*+(?:reason(?:ing)?|rationale|why|notes?|confidence|[\w ]{0,20}score)\b", re.I)
_LINE = re.compile(r"[^\n]*+\n?")
_BEFORE_BLOCK = re.compile(r"(?:\s++|```[\w-]*+\n|[-=]{3,}+\n)*+")
_VALUE_END = re.compile(
    r"\n|</|(?<= )# |[,;|] \*{0,2}(?:reason(?:ing)?|rationale|confidence|(?:\w{1,20}[ _])?score)\*{0,2}:",
    re.IGNORECASE,
)
_JOINED = re.compile(r"[^\n]{1,60}?(,? and (?:the )?\**+)", re.IGNORECASE)


def line_statements(text: str, names: Names) -> Iterator[Statement]:
    """Yield what the labelled lines of a reply say."""
    pattern = rf"(?<![^\W_])(?P<name>{names.pattern})\)?{_SEPARATOR}"
    fields: list[tuple[re.Match[str], Label, str]] = []
    for found in re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE):
        if label := names.find(found["name"]):
            follows = fields and found["verb"] and fields[-1][0]["verb"] and fields[-1][1] != label
            joined = follows and _JOINED.fullmatch(text, fields[-1][0].end(), found.start())
            if (lead := joined[1] if joined else _lead(text, found)) is not None:
                fields.append((found, label, lead))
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
    value: object = _undecorated(written, _line_before(text, found.end()))
    weak = label.weak
    if found["verb"] and label.own:
        # Only a closing sentence counts, and "The decision is based on step 3" displaces nothing.
        if stop and text[end : end + 200].strip():
            return
        weak = is_explanation(value) or bool(_ABOUT_THE_ANSWER.match(written.strip()))
    if value in ("", "|", ">", "|-", ">-", "["):
        is_field = found["heading"] is None and label.own
        value, end = _block(text, found.end() if value == "[" else end, limit, is_field)
        if value == "" and (found["heading"] is not None or not label.own) and end < len(text):
            return
        weak = weak or (found["heading"] is not None and is_explanation(value))
    # An "or" stays outside the statement, where it shows that this is one of two offers.
    start = found.start() - len(re.split(r"(?i)\bor\b", lead)[-1])
    yield Statement(start, end, label, value, "heading" if found["heading"] is not None else "line", weak)


def _line_before(text: str, at: int) -> str:
    return text[max(0, at - 400) : at].rpartition("\n")[2]


def _depth(line: str) -> int:
    """How far a line is set in. An item is deeper than a plain line that starts in the same column."""
    words = line.lstrip()
    return 2 * (len(line) - len(words)) + bool(_ITEM.match(words))


def _undecorated(written: str, before: str) -> str:
    """Close the emphasis that began before the value, as in `**Field:** x` and `**Field: x**`."""
    written = written.strip()
    written = written[:-1] if written.endswith(('",', "',")) else written
    words = written.rstrip(STATUS_MARKS)
    written, marks = words, written[len(words) :]
    for mark in ("**", "__", "`", "*"):
        if before.lstrip().removeprefix("* ").count(mark) % 2:
            if written.startswith(mark):
                written = written[len(mark) :].lstrip()
            else:
                written = written.removesuffix(mark + ".").removesuffix(mark)
    return unmarked(written + marks)


def _block(text: str, start: int, limit: int, is_field: bool) -> tuple[object, int]:
    """Read the paragraph or list under a name. What is set in under a field is never taken for a blank."""
    gap = _BEFORE_BLOCK.match(text, start, limit)
    end = first = gap.end() if gap else start
    own_depth = _depth(_line_before(text, start))
    lines: list[str] = []
    first_depth, after_gap = 0, False
    for found in _LINE.finditer(text, first, limit):
        line = found[0].strip()
        if not line:
            after_gap = True
            continue
        item, depth = _ITEM.match(line), _depth(_line_before(text, found.start()) + found[0])
        if found.end() == limit < len(text) and not found[0].endswith("\n"):
            break
        if after_gap and not (item and lines and _ITEM.match(lines[0]) and depth == first_depth > own_depth):
            break
        if _OTHER_BLOCK.match(line) and not (is_field and not lines and line.startswith("|")):
            break
        belongs = (
            (depth == first_depth if lines else is_field) and depth > own_depth and not _REMARK.match(line)
        )
        if _OTHER_FIELD.match(line, item.end() if item else 0) and not belongs:
            break
        first_depth, after_gap = first_depth if lines else depth, False
        lines.append(line)
        end = found.start() + len(found[0].rstrip())
    items = [line[item.end() :] for line in lines if (item := _ITEM.match(line))]
    if items and len(items) == len(lines):
        return items if len(items) > 1 else items[0], end
    return _undecorated("\n".join(lines), ""), end
