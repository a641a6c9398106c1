"""Which row is the header, and what its columns are called."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from pytest_sopbench.core.errors import SuiteError

HEADER_SEARCH_ROWS = 100

_IGNORED = re.compile(r"[\s_\-\u200b-\u200f\ufeff]+")


def heading_key(name: str) -> str:
    """Return the form in which "Order Total", ``order_total`` and ``orderTotal`` are equal."""
    return _IGNORED.sub("", unicodedata.normalize("NFKC", name)).casefold()


def matches(row: Sequence[str], needed: Sequence[str]) -> int:
    """Count the needed columns that `row` names."""
    keys = {heading_key(cell) for cell in row if len(cell) < 1000} if needed else set()
    return sum(heading_key(name) in keys for name in needed)


def header_index(rows: Sequence[Sequence[str]], needed: Sequence[str]) -> int:
    """Find the header below any title, among rows of which none is empty."""
    rows, counts = rows[:HEADER_SEARCH_ROWS], []
    for index, row in enumerate(rows):
        counts.append(matches(row, needed))
        if counts[-1] == len(needed) > 1:
            return index
    best = max(counts)
    candidates = [index for index, count in enumerate(counts) if count == best]
    spans = Counter(max(i for i, cell in enumerate(row, 1) if cell) for row in rows)
    usual = max(spans, key=lambda span: (spans[span], span))
    # The first column may go unnamed, as an index does.
    for index in candidates:
        if any(rows[index][usual - 1 :]) and 1 + sum(map(bool, rows[index][1:])) > usual / 2:
            return index
    return candidates[0]


def renamed(place: str, headings: Sequence[str], needed: Sequence[str]) -> list[str]:
    """Return the headings, with those that the suite needs spelled its way."""
    names = list(headings)
    for name, count in Counter(names).items():
        if count > 1:
            raise SuiteError(f"{place}: {count} columns are headed {name!r}. Rename or delete all but one.")
    for name in needed:
        if name in names:
            continue
        alike = [found for found in names if heading_key(found) == heading_key(name) and found not in needed]
        if not alike:
            raise _missing(place, name, headings)
        if len(alike) > 1:
            raise SuiteError(f"{place}: both {alike[0]!r} and {alike[1]!r} could be {name!r}. Rename one.")
        names[names.index(alike[0])] = name
    return names


def _missing(place: str, name: str, headings: Sequence[str]) -> SuiteError:
    from difflib import get_close_matches

    by_key = {heading_key(heading[:80]): heading[:80] for heading in headings[:200]}
    nearest = get_close_matches(heading_key(name), by_key, n=1, cutoff=0.5)
    guess = f" The nearest is {by_key[nearest[0]]!r}." if nearest else ""
    return SuiteError(
        f"{place}: there is no column {name!r}. The headings are {', '.join(map(repr, by_key.values()))}."
        f"{guess} Add the column, or use the same name in the file and in the suite."
    )
