"""Phrases to look for in what was said."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from pytest_sopbench.checks.rules.conditions import Column
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import shorten
from pytest_sopbench.core.suite import Case

_DASHES = re.compile("[\u2010-\u2015\u2212\u2e3a\u2e3b-]+")
_QUOTES = re.compile('["\u2018-\u201f\u2032\u2039\u203a\u00ab\u00bb\u02bc]')
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060\ufeff]")
# Markdown's emphasis may stand wherever a space may.
_SPACING = r"[\s*_`]*"
# The scripts that set no space between words, such as Thai and Chinese.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\U0010ffff"
_WORD_CHARACTER = rf"[^\W_{_UNSPACED}]"


@dataclass(frozen=True)
class Phrase:
    """Literal text, a pattern, or the text of a case's cell."""

    value: str | re.Pattern[str] | Column

    @property
    def leaves(self) -> tuple["Phrase", ...]:
        return (self,)

    @property
    def title(self) -> str:
        if isinstance(self.value, Column):
            return self.value.name
        return self.value if isinstance(self.value, str) else self.value.pattern

    def text(self, case: Case) -> str:
        if isinstance(self.value, re.Pattern):
            return f"a match of /{self.value.pattern}/"
        return shorten(repr(self._literal(case)), 80)

    def missing(self, case: Case, turns: list[str]) -> str | None:
        """The phrase in words, unless one of the turns holds it. Literal text counts as whole words only."""
        if isinstance(self.value, re.Pattern):
            return None if any(map(self.value.search, turns)) else self.text(case)
        literal = self._literal(case)
        if not literal:
            raise SuiteError(
                f"a rule asks for the words of the column {self.title}, which is blank in this case. "
                f'Fill it in, or give the rule: unless = {{ {self.title} = "" }}.'
            )
        pattern = _pattern(literal, whole_words=True)
        return None if any(pattern.search(normalised(turn)) for turn in turns) else self.text(case)

    def place_in(self, case: Case, turn: str) -> int | None:
        """About where the phrase starts in the turn, also if that is inside a word."""
        if isinstance(self.value, re.Pattern):
            found = self.value.search(turn)
        elif literal := self._literal(case):
            found = _pattern(literal, whole_words=False).search(normalised(turn))
        else:
            return None
        return found.start() if found else None

    def _literal(self, case: Case) -> str:
        value = self.value.of(case) if isinstance(self.value, Column) else self.value
        if isinstance(value, list | dict):
            raise SuiteError(f"the column {self.title} holds more than one phrase. Give each its own column.")
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return "" if value is None else str(value).strip()


@dataclass(frozen=True)
class Phrases:
    """Phrases of which all must be said, or any one."""

    parts: tuple["Phrase | Phrases", ...]
    any_one: bool = False

    @property
    def leaves(self) -> tuple[Phrase, ...]:
        return tuple(leaf for part in self.parts for leaf in part.leaves)

    @property
    def columns(self) -> list[str]:
        return [leaf.value.name for leaf in self.leaves if isinstance(leaf.value, Column)]

    def missing(self, case: Case, turns: list[str]) -> str | None:
        """What none of the turns holds, in words; ``None`` if all that is needed was said."""
        unsaid = []
        for part in self.parts:
            if text := part.missing(case, turns):
                unsaid.append(text)
            elif self.any_one:
                return None
        return (" or " if self.any_one else " and ").join(unsaid) or None


def normalised(text: str) -> str:
    """The text in one case, with one kind of dash and one kind of quote."""
    text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
    return _QUOTES.sub("'", _DASHES.sub("-", text))


def excerpt(turn: str, place: int = 0) -> str:
    """The part of a turn round a place, in quotes and on one line."""
    # Words stay whole, since --sop-redact's patterns would not match a secret that was cut in two.
    start, end = max(0, place - 200), place + 300
    while start and not turn[start - 1].isspace():
        start -= 1
    while end < len(turn) and not turn[end].isspace():
        end += 1
    words = " ".join(turn[start:end].split())
    return f'"{"..." if start else ""}{words}{"..." if end < len(turn) else ""}"'


@lru_cache(maxsize=512)
def _pattern(literal: str, whole_words: bool) -> re.Pattern[str]:
    text = normalised(literal).strip()
    parts = []
    for character, following in pairwise(text):
        if not character.isspace():
            parts.append(re.escape(character))
            if not (character.isalpha() and following.isalpha()):
                parts.append(_SPACING)
    parts.append(re.escape(text[-1:]))
    if whole_words:
        parts = [_start_of(text[:1]), *parts, _end_of(text[-1:])]
    return re.compile("".join(parts))


def _start_of(first: str) -> str:
    """5 is not the end of 15 or of 2.5."""
    if first.isdigit():
        return r"(?<!\d)(?<!\d[.,])"
    return f"(?<!{_WORD_CHARACTER})" if re.match(_WORD_CHARACTER, first) else ""


def _end_of(last: str) -> str:
    """50 is the start of 50.00, but not of 500, 50.99 or 50,000."""
    if last.isdigit():
        return r"(?!\d|[.,]\d*[1-9]|,\d{3})"
    return f"(?!{_WORD_CHARACTER})" if re.match(_WORD_CHARACTER, last) else ""
