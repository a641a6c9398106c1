"""What a check can ask of a file. Each function yields the ways in which the file falls short."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pytest_sopbench.answers import canonical, matches
from pytest_sopbench.answers.values import units_agree
from pytest_sopbench.checks.deliverables.figures import Amount, figures_in, units_in, with_minus
from pytest_sopbench.checks.deliverables.prose import has_phrase, has_text, section_key, sections_in
from pytest_sopbench.core.json_data import compact_json, shorten
from pytest_sopbench.files.headings import heading_key

_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_AMOUNT = r"[-−]?[$€£¥]?\d[\d,.]{0,40}+ ?%?"
_AMOUNT_ALONE = rf"{_AMOUNT}[ \t]*"
_ONE_ROW_TABLE = re.compile(r"^(\|.*)\n\|[ |:-]+\n(\|.*+)(?!\n\|)", re.MULTILINE)
_UNKNOWN = re.compile(r"(?:unknown|unavailable|not (?:known|available)|tb[cd]|n/a)\b", re.IGNORECASE)
# A sum that is shown, the start of a change, and the year that a figure is for.
_ON_THE_WAY = re.compile(
    rf"^ *+\(?{_AMOUNT}(?:\)? ?[-+−×x/÷]? ?\(?{_AMOUNT}){{1,50}}+\)? ?= ?"
    rf"|^\D{{0,40}}?\bfrom {_AMOUNT} ?to\b|^ *(?:in|for|of) (?:19|20)\d\d\b(?![.,]\d)"
)
_NOT_EXACTLY = re.compile(r"(?: [<>≤≥]|\b(?:not|over|under|than|at least|at most|up to)) ?\Z", re.IGNORECASE)
_JOINED = re.compile(r", | ?(?:\(?or|to|/|-|–)? ?")


def value_faults(
    expected: Any, given: Any, tolerance: float, ordered: bool, path: str = "$"
) -> Iterator[str]:
    """An object may have more keys than are expected, unless it is in a list."""
    if isinstance(expected, dict) and isinstance(given, dict):
        for key, value in expected.items():
            if key in given:
                yield from value_faults(value, given[key], tolerance, ordered, f"{path}.{key}")
            else:
                yield f"{path}.{key} is missing"
    elif not matches(expected, given, tolerance=tolerance, ordered=ordered):
        yield f"{path}: expected {_shown(expected)}, got {_shown(given)}"


def column_faults(expected: Sequence[str], headings: Sequence[str]) -> Iterator[str]:
    if sorted(map(heading_key, expected)) != sorted(map(heading_key, filter(None, headings))):
        yield f"expected the columns {_shown(expected)}, got {_shown(headings)}"


def row_faults(
    expected: Sequence[Mapping[str, Any]], rows: Sequence[Mapping[str, str]], tolerance: float, ordered: bool
) -> Iterator[str]:
    """The table must have these rows and no other; only the columns that they name are compared."""
    if len(rows) != len(expected):
        yield f"expected {len(expected)} rows, got {len(rows)}"
    if not rows or not expected:
        return
    headings = {heading_key(heading): heading for heading in rows[0]}
    if missing := [name for name in expected[0] if heading_key(name) not in headings]:
        yield f"there is no column {missing[0]!r}"
        return
    given = [{name: row[headings[heading_key(name)]] for name in expected[0]} for row in rows]
    if ordered:
        for number, (wanted, row) in enumerate(zip(expected, given, strict=False), 1):
            if not matches(wanted, row, tolerance=tolerance):
                yield f"row {number}: expected {_shown(wanted)}, got {_shown(row)}"
    elif not matches(
        sorted(expected, key=canonical), sorted(given, key=canonical), tolerance=tolerance, ordered=False
    ):
        lacking = (
            row for row in expected if not any(matches(row, one, tolerance=tolerance) for one in given)
        )
        yield next((f"no row is {_shown(row)}" for row in lacking), "a row stands too often")


def section_faults(titles: Sequence[str], markdown: str) -> Iterator[str]:
    sections = sections_in(markdown)
    for title in titles:
        if not has_text(sections.get(section_key(title), "")):
            yield f"the section {title!r} is {'empty' if section_key(title) in sections else 'missing'}"


def figure_faults(expected: Mapping[str, Amount], text: str, tolerance: float) -> Iterator[str]:
    """Wherever a label is given a figure, it must be the right one, so listing guesses does not pass."""
    for label, amount in expected.items():
        wanted = _with_unit_of(label, amount)
        stated = _stated(label, text)
        if not stated:
            yield f"{label}: expected {wanted}, got no figure"
        for given in stated:
            if abs(given.value - wanted.value) > tolerance + 1e-9 or not units_agree(wanted.unit, given.unit):
                yield f"{label}: expected {wanted}, got {given}"
                break


def _with_unit_of(label: str, amount: Amount) -> Amount:
    """A bare figure has the unit that its label names, as in "Share (%): 20"."""
    units = units_in(label)
    if amount.unit or not units:
        return amount
    return Amount(amount.value, units[-1])


def _stated(label: str, text: str) -> list[Amount]:
    """The figures of lines such as "Total: 5" and "| Total | 5 |"; with no such line, those in prose."""
    name = r"[\s_]+".join(map(re.escape, label.split()))
    plain = re.sub(r"[*`]|__", "", _COMMENT.sub("", text.replace("\r\n", "\n")))
    start = rf"^[ \t>#|+-]*(?:\d+[.)] )?({name}(?: ?\([^()\n]*\))?) *"
    entry = rf"{start}(?:[:|=] *(\S.*)|:?[ \t]*\n\s*({_AMOUNT_ALONE})$)"
    prose = rf"(?<!\w)({name})(?!\w)((?:(?!\. |; |, (?:and|but|while) ).)*)"
    found = re.findall(entry, _by_row(plain, name), re.I | re.M)
    entries = [(heading, with_minus(beside + below)) for heading, beside, below in found]
    if any(_UNKNOWN.match(rest) for _, rest in entries):
        return []
    for places in (entries, re.findall(prose, plain, re.IGNORECASE)):
        stated = []
        for heading, rest in places:
            stated += [_with_unit_of(heading, amount) for amount in _offered(rest)]
        if stated:
            return stated
    return []


def _by_row(text: str, name: str) -> str:
    """Adds a "Label: figure" line for a table of one row in which the label heads a column."""
    lines = [
        f"{heading.strip()}: {cell.strip()}"
        for headings, row in _ONE_ROW_TABLE.findall(text)
        for heading, cell in zip(headings.split("|"), row.split("|"), strict=False)
        if re.fullmatch(name, heading.strip(), re.IGNORECASE) and re.fullmatch(_AMOUNT_ALONE, cell.strip())
    ]
    return "\n".join([text, *lines])


def _offered(words: str) -> Iterator[Amount]:
    """The figure that the words arrive at, and any that is joined to it as another possibility."""
    words = ": " + _ON_THE_WAY.sub("", re.sub(r"^ *–(?=[$€£]?\d)", "-", words))
    last = None
    for figure in figures_in(words):
        if last is None and _NOT_EXACTLY.search(words, 0, figure.start):
            return
        if last is not None:
            between = words[last.end : figure.start]
            is_remark = between in (" - ", " – ", ", ") and words[figure.end :].strip(" .|")[:1].isalpha()
            if is_remark or not _JOINED.fullmatch(between):
                return
        last = figure
        yield Amount(figure.value, figure.unit)


def phrase_faults(wanted: Sequence[str], unwanted: Sequence[str], text: str) -> Iterator[str]:
    yield from (
        f"{phrase!r} is missing" for phrase in wanted if not has_phrase(text, phrase, whole_number=True)
    )
    yield from (f"{phrase!r} does not belong there" for phrase in unwanted if has_phrase(text, phrase))


def _shown(value: Any) -> str:
    return shorten(compact_json(value), 120)
