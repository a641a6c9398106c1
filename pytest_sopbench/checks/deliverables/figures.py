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
_CURRENCY = (
    r"[$€£¥₹]|(?<![A-Za-z])(?:USD|EUR|GBP|JPY|INR|CHF|CAD|AUD|NZD|CNY|HKD|SGD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR"
    r"|(?i:dollars?|euros?|pounds? sterling|yen|rupees?))(?![A-Za-z])"
)
_UNIT = re.compile(rf"%|(?i:\bper ?cent(?:age)?\b|\bpct\b)|{_CURRENCY}")
_CURRENCY_BEFORE = re.compile(rf"({_CURRENCY})[ \u00a0]?\Z")
_CURRENCY_AFTER = re.compile(rf"[ \u00a0\u202f]?({_CURRENCY})(?! ?\d)")
_SIGNS = {
    "%": ("per", "pct"),
    "$": ("usd", "dollar"),
    "€": ("eur",),
    "£": ("gbp", "pound"),
    "¥": ("jpy", "yen"),
    "₹": ("inr", "rupee"),
}


class Amount(NamedTuple):
    """A figure that a check expects, or that a file states."""

    value: float
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.value:.15g}{self.unit}"


class Figure(NamedTuple):
    """A number as it stands in a text."""

    value: float
    step: float
    """What its last digit is worth."""
    percent: bool
    money: bool
    start: int
    end: int
    unit: str = ""
    """A percent sign, a currency's sign or code, or nothing."""


def figures_in(text: str) -> list[Figure]:
    if not re.search(r"\d", text):
        return []
    return numbers_in(_NO_QUANTITY.sub(lambda found: "_" * len(found[0]), text))


def units_in(text: str) -> list[str]:
    """The units that a text names, such as the label "Total (EUR)"."""
    return [_sign(name) for name in _UNIT.findall(text)]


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
    return Figure(value, step, bool(found["percent"]), bool(found["currency"]), *found.span(), _unit(found))


def _unit(found: re.Match[str]) -> str:
    if found["percent"]:
        return "%"
    if after := _CURRENCY_AFTER.match(found.string, found.end()):
        return _sign(after[1])
    if found["currency"]:
        return found["currency"].strip()
    if before := _CURRENCY_BEFORE.search(found.string, max(found.start() - 8, 0), found.start()):
        return _sign(before[1])
    return ""


def _sign(name: str) -> str:
    for sign, beginnings in _SIGNS.items():
        if name.lower().startswith(beginnings):
            return sign
    return name
