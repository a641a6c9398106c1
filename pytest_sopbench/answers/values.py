"""Equality of answers after normalising."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from types import MappingProxyType
from typing import TypeAlias

from pytest_sopbench.answers.literals import MAX_DEPTH, parse_literal
from pytest_sopbench.answers.names import field_key
from pytest_sopbench.answers.remarks import Remarked, essence

_NULL_WORDS = ("null", "none", "n/a", "nan")
_WRAPPERS = ('""', "''", "**", "``", "«»", "「」", '„"')
_PUNCTUATION = str.maketrans("“”‘’−–—‐‑。", "\"\"''-----.", "\u200b\u2060\ufeff\u00ad\ufe0f")
# Superscripts and fractions are left alone, or 10² would be 102. Runs are short because
# normalising a long run of combining marks is quadratic.
_FOLDABLE = re.compile("[^²³¹¼-¾\u2070-\u209f\u2150-\u215e]{1,1000}")
_WORD_JOINER = re.compile(r"\\?_|(?<=[^\W\d_])-(?=[^\W\d_])")
_NUMBER = re.compile(
    r"(?P<sign>[+-]?)(?:(?P<before>[$€£¥₹]) ?(?P<late_sign>-?))?"
    r"(?P<digits>(?:0|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,100}|[1-9][0-9]{0,400}|(?=\.[0-9]))"
    r"(?:\.[0-9]{1,400}(?:e[+-]?[0-9]{1,3})?|e[+-][0-9]{1,3})?)"
    r"(?: ?(?P<after>[$€£¥₹%]))?"
)
_SPELLED_UNIT = re.compile(r"\A(?:usd|eur|gbp)(?= [-\d])|(?<=\d )(?:usd|eur|gbp)\Z|\\[$%]")
_UNITS = MappingProxyType({"usd": "$", "eur": "€", "gbp": "£", "\\$": "$", "\\%": "%"})
_ITEM_SEPARATOR = re.compile(r"[,;\n、]|<br ?/?>")
_WRAPPED_ITEMS = re.compile(r"""(["'`*])[,;] ?\1""")
_BULLET = re.compile(r"\A\s*+(?:[-*+•]|\d{1,3}[.)]) ")


@dataclass(frozen=True)
class _Number:
    """A normalised number."""

    amount: Decimal
    unit: str = ""


@dataclass(frozen=True)
class _Text:
    """A normalised text, and how it was written."""

    folded: str
    written: str = field(default="", compare=False)


_Normal: TypeAlias = "bool | _Number | _Text | tuple[_Normal, ...] | dict[str, _Normal] | None"


def matches(
    expected: object,
    actual: object,
    *,
    tolerance: float = 0.0,
    relative_tolerance: float = 0.0,
    ordered: bool = True,
) -> bool:
    """Tell whether an answer equals the expected value once both are normalised.

    Numbers may differ by `tolerance`, or by `relative_tolerance` times the expected number.
    """
    if type(expected) is str and type(actual) is str and expected == actual:
        return True
    same, wanted = _Comparison(tolerance, relative_tolerance, ordered).same, _normal(expected)
    if isinstance(actual, Remarked) and same(wanted, _normal(essence(actual))):
        return True
    return same(wanted, _normal(actual))


def canonical(value: object) -> str:
    """Return a stable text that is equal for values that match with no tolerance and in order."""
    return _spell(_normal(essence(value) if isinstance(value, Remarked) else value))


def quantity(value: object) -> tuple[Decimal, str] | None:
    """Return a number with its unit, which is "%", a currency sign or ""; ``None`` for any other value."""
    number = _normal(value)
    if not isinstance(number, _Number):
        return None
    return number.amount, number.unit


def units_agree(one: str, other: str) -> bool:
    """A bare number may be an amount of any currency, but it is no percentage."""
    if one == other:
        return True
    return "%" not in (one, other) and "" in (one, other)


@dataclass(frozen=True)
class _Comparison:
    """Equality of normalised values, with one output's leeway."""

    tolerance: float
    relative_tolerance: float
    ordered: bool

    def same(self, expected: _Normal, actual: _Normal) -> bool:
        if expected is None or expected in (_Text(""), ()):
            return actual is None or actual in (_Text(""), ()) or _is_null_word(actual)
        if actual is None:
            return _is_null_word(expected)
        if isinstance(expected, _Number) and isinstance(actual, _Number):
            return self.same_number(expected, actual)
        if isinstance(expected, tuple):
            return self.same_items(expected, _items(actual))
        if isinstance(expected, dict) and isinstance(actual, dict):
            return expected.keys() == actual.keys() and all(self.same(expected[k], actual[k]) for k in actual)
        return expected == actual

    def same_number(self, expected: _Number, actual: _Number) -> bool:
        if not units_agree(expected.unit, actual.unit):
            return False
        if not (self.tolerance or self.relative_tolerance):
            return expected.amount == actual.amount
        target = Fraction(expected.amount)
        gap = abs(Fraction(actual.amount) - target)
        share = gap / abs(target) if target else Decimal("inf")
        return gap <= Decimal(str(self.tolerance)) or share <= Decimal(str(self.relative_tolerance))

    def same_items(self, expected: tuple[_Normal, ...], actual: tuple[_Normal, ...]) -> bool:
        if len(expected) != len(actual):
            return False
        if all(map(self.same, expected, actual)):
            return True
        if self.ordered:
            return False
        return can_pair([[i for i, item in enumerate(actual) if self.same(one, item)] for one in expected])


def can_pair(candidates: list[list[int]]) -> bool:
    """Tell whether each item can have a candidate of its own. With a tolerance, greed is not enough."""
    owner: dict[int, int] = {}
    for item in range(len(candidates)):
        queue: list[tuple[int, tuple[tuple[int, int], ...]]] = [(item, ())]
        seen: set[int] = set()
        for seeker, moves in queue:
            unseen = [choice for choice in candidates[seeker] if choice not in seen]
            if free := [choice for choice in unseen if choice not in owner]:
                owner.update((*moves, (free[0], seeker)))
                break
            seen.update(unseen)
            queue.extend((owner[choice], (*moves, (choice, seeker))) for choice in unseen)
        else:
            return False
    return True


def _is_null_word(value: _Normal) -> bool:
    return isinstance(value, _Text) and value.folded in _NULL_WORDS


def _items(value: _Normal) -> tuple[_Normal, ...]:
    if isinstance(value, _Text):
        parts = (_BULLET.sub("", part) for part in _ITEM_SEPARATOR.split(value.written))
        return tuple(_scalar(_unwrap(part)) for part in parts if part.strip())
    if isinstance(value, dict):
        return ()
    return value if isinstance(value, tuple) else (value,)


def _normal(value: object, depth: int = 0) -> _Normal:
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        if len(value) < 100 and "[" not in value and "{" not in value:
            return _short_text(value)
        return _from_text(value, depth)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int | float | Decimal):
        return _from_number(Decimal(str(value) if isinstance(value, float) else value))
    if isinstance(value, Mapping | list | tuple | Set):
        # An empty _Text would match a blank, so what lies too deep gets a text equal to no other.
        return _Text(f"<too deep {id(value)}>") if depth > MAX_DEPTH else _from_collection(value, depth + 1)
    return _from_text(str(value), depth)


def _from_number(number: Decimal) -> _Normal:
    if number.is_nan():
        return None
    return _Number(number) if number.is_finite() else _scalar(str(float(number)))


def _from_collection(
    value: Mapping[object, object] | list[object] | tuple[object, ...] | Set[object], depth: int
) -> _Normal:
    if isinstance(value, Mapping):
        keys = {key: _member_key(str(key)) for key in value}
        uses = Counter(keys.values())
        return {loose if uses[loose] == 1 else repr(k): _normal(value[k], depth) for k, loose in keys.items()}
    items = [_normal(item, depth) for item in value]
    return tuple(sorted(items, key=_spell) if isinstance(value, Set) else items)


def _member_key(key: str) -> str:
    # Keys can be data, where punctuation counts: 1.5 and 15, or A+ and A-.
    return field_key(key) if re.fullmatch(r"[^\W\d](?:[ \-]?\w)*+", key) else key.strip().casefold()


@lru_cache(maxsize=4096)
def _short_text(text: str) -> _Normal:
    return _from_text(text, 0)


def _from_text(text: str, depth: int) -> _Normal:
    value = parse_literal(text.strip())
    if isinstance(value, str):
        if not text.isascii():
            text = _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
            text = text.translate(_PUNCTUATION)
        value = parse_literal(_unwrap(text))
    return _scalar(value) if isinstance(value, str) else _normal(value, depth + 1)


def _unwrap(text: str) -> str:
    """Take off the quotes and emphasis round a value, and one closing full stop."""
    stop = "."
    for _ in range(8):
        text = text.strip()
        if stop and text.endswith(stop) and len(text) > 1 and not text.endswith(".."):
            text, stop = text[:-1], ""
        elif len(text) > 1 and text[0] + text[-1] in _WRAPPERS and text.strip("*"):
            if any(between[1] == text[0] for between in _WRAPPED_ITEMS.finditer(text)):
                break
            text = text[1:-1]
        else:
            break
    return text


def _scalar(text: str) -> _Normal:
    folded = " ".join(_WORD_JOINER.sub(" ", text).casefold().split())
    if folded in ("true", "yes", "false", "no"):
        return folded in ("true", "yes")
    number = _NUMBER.fullmatch(_SPELLED_UNIT.sub(lambda unit: _UNITS[unit[0]], folded))
    if number and not (number["before"] and number["after"]) and not (number["sign"] and number["late_sign"]):
        digits = (number["late_sign"] or number["sign"]) + number["digits"].replace(",", "")
        return _Number(Decimal(digits), number["before"] or number["after"] or "")
    return _Text(folded or text, text)


def _spell(value: _Normal) -> str:
    if isinstance(value, _Text) and _ITEM_SEPARATOR.search(value.written):
        return _spell(_items(value))
    if isinstance(value, _Text):
        return "" if _is_null_word(value) else value.folded
    if isinstance(value, _Number):
        digits = f"{value.amount:f}" if value.amount else "0"
        return (digits.rstrip("0").rstrip(".") if "." in digits else digits) + "%" * (value.unit == "%")
    if isinstance(value, tuple):
        return ", ".join(f"[{_spell(item)}]" if _is_nested(item) else _spell(item) for item in value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_spell(value[key])}" for key in sorted(value)) + "}"
    return "" if value is None else str(value).lower()


def _is_nested(item: _Normal) -> bool:
    return isinstance(item, tuple) and len(item) > 1
