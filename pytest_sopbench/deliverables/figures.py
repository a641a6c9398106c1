"""The quantities in a text, apart from the dates, identifiers and list numbers around them."""

import re
from typing import NamedTuple

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?(?![.,]?\d)"
_NO_QUANTITY = re.compile(
    "|".join(
        (
            r"\bhttps?://\S+|(?<![\w.+-])[\w.+-]+@[\w.-]+",
            r"(?<![\w./-])[\w./-]+\.[a-z]{2,5}\b(?:[#:][\w-]+)?",
            r"\b\d{4}-(?:0\d|1[0-2])(?:-\d\d)?(?:T[\d:.]+Z?)?\b|\b\d{1,4}/\d\d?(?:/\d{1,4})?\b",
            rf"\b{_DAY}(?:[ -]| of ){_MONTH}(?:,?[ -]\d{{4}}\b)?",
            rf"\b{_MONTH} (?:{_DAY}(?:,? \d{{4}}\b)?|\d{{4}}\b(?![.,]\d))",
            r"\b\d\d?:\d\d(?::\d\d)?|\b\d\d? ?[ap]\.?m\b|\b\d+(?:st|nd|rd|th)\b",
            r"^[ \t>*+-]{0,12}\(?\d{1,3}(?:\.\d+)*[.)](?=[\s*])|^#+[ *]*\d+(?:\.\d+)*",
            r"(?:\b(?:steps?|clauses?|sections?|rules?|lines?|rows?|pages?|item|table|figure|version|no\.|id"
            r"|ending(?: in)?)|[#§]) ?\d+(?:\.\d+)*(?:(?:-|–|, | and | to )\d+(?:\.\d+)*(?!,?\d))*",
            r"\[\^?\d{1,3}\]|[*•]{4,}[ -]?\d{4}\b",
            r"(?<![a-z0-9_])(?!(?:usd|eur|gbp|x)\d)[a-z]+[-_/]?\d[\w-]*(?:\.\d+)*",
            r"(?<![\d.,])(?:\d+(?:\.\d+){2,}(?!,?\d)|\d+(?:-\d+){2,}|\d{4}(?: \d{4,6}){2,}|0\d+)",
            r"\+\d[\d ()-]{8,}\d|\(\d{3}\) ?\d{3}-\d{4}",
        )
    ),
    re.IGNORECASE | re.MULTILINE,
)
_FIGURE = re.compile(
    r"(?P<sign>(?<![\w%)])[-−])?(?P<currency>[$€£¥] ?)?(?P<late_sign>(?<=[$€£¥])-)?(?<![\d.])"
    r"(?:(?P<comma>(?:\d{1,3}(?:\.\d{3})+|\d{1,30}),\d\d?(?![.,]?\d))"
    r"|(?P<point>(?:\d{1,3}(?:[,\u202f\u00a0]\d{3}){1,9}(?!\d)|\d{1,30})(?:\.\d{1,30})?))"
    r"(?: ?(?P<percent>%|per ?cent|pp\b)| ?(?P<scale>thousand|million|billion|bn)\b|(?P<letter>[kKM])\b)?"
)
_SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "billion": 1e9, "bn": 1e9}


class Figure(NamedTuple):
    value: float
    step: float
    """What its last digit is worth."""
    percent: bool
    money: bool
    start: int
    end: int


def figures_in(text: str) -> list[Figure]:
    if not re.search(r"\d", text):
        return []
    return numbers_in(_NO_QUANTITY.sub(lambda found: "_" * len(found[0]), text))


def with_minus(value: str) -> str:
    """An amount that stands alone in brackets, as accounts write a negative one."""
    return re.sub(r"^\s*\(([$€£¥]? ?\d[\d,.]*%?)\)(?=\s*(?:\||\.?$))", r"-\1", value)


def numbers_in(text: str) -> list[Figure]:
    """Every number, whether or not it is a quantity."""
    return [_figure(found) for found in _FIGURE.finditer(text)]


def _figure(found: re.Match[str]) -> Figure:
    digits = found["comma"].replace(".", "").replace(",", ".") if found["comma"] else found["point"]
    digits = re.sub(r"[^\d.]", "", digits)
    scale = _SCALES.get((found["scale"] or found["letter"] or "").lower(), 1.0)
    value = float(digits) * scale * (-1 if found["sign"] or found["late_sign"] else 1)
    step = scale * 10.0 ** -len(digits.partition(".")[2])
    return Figure(value, step, bool(found["percent"]), bool(found["currency"]), *found.span())
