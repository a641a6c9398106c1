"""Rates and limits as users write them."""

from decimal import Decimal, InvalidOperation


def parse_limit(text: str) -> int:
    """A number of cases, from 0 up. Anything else raises ``ValueError`` with the fix."""
    if not text.strip().isdecimal():
        raise ValueError(f"{text!r} is not a number of cases. Give a whole number from 0 up.")
    return int(text)


def parse_rate(text: str) -> float:
    """``0.8`` or ``80%`` as a fraction. Anything else raises ``ValueError`` with the fix."""
    written = text.strip()
    try:
        number = Decimal(written.removesuffix("%"))
    except InvalidOperation:
        number = Decimal("NaN")
    rate = number / 100 if written.endswith("%") and number.is_finite() else number
    if rate.is_finite() and 0 <= rate <= 1:
        return float(rate)
    if number.is_finite() and 1 < number <= 100:
        raise ValueError(f"{written} is above 1. Did you mean {written}%?")
    raise ValueError(f"{written!r} is not a rate. Write a fraction such as 0.8, or a percentage such as 80%.")
