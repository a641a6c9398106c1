"""The text of a workbook's cell: what its author sees, unrounded and in no country's notation."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from pytest_sopbench.files.grid import Typed
from pytest_sopbench.files.text import composed

_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'
_HALF_A_SECOND = timedelta(milliseconds=500)


def cell_text(value: object, number_format: str) -> str:
    """Return the text of a value that openpyxl has read."""
    if isinstance(value, str):
        text = re.sub(r"_x(00[01][0-9A-F])_", lambda found: chr(int(found[1], 16)), value)
        return composed(re.sub(r"\r\n?", "\n", text).strip())
    if isinstance(value, bool):
        return Typed(str(value).lower())
    if isinstance(value, int | float):
        return Typed(_number(value, number_format))
    if isinstance(value, date | time | timedelta):
        return Typed(_moment(value, re.sub(_LITERAL, "", number_format).lower()))
    return ""


def _number(value: float, number_format: str) -> str:
    # A spreadsheet keeps 15 digits; what follows them in a float is noise.
    number = Decimal(value if isinstance(value, int) else f"{value + 0.0:.15g}")
    section = number_format.split(";")[0]
    digits = re.sub(_LITERAL, "", section)
    if (
        re.fullmatch(r"[-() /]*0[-0() /]*0", digits.strip())
        and number >= 0
        and number == number.to_integral()
    ):
        return _code(f"{number:f}", section)
    percent = "%" if "%" in digits else ""
    whole, _, fraction = f"{number.scaleb(2) if percent else number:f}".partition(".")
    shown = re.search(r"\.(0+)(?!.*[Ee])", digits)
    fraction = fraction.rstrip("0").ljust(len(shown[1]) if shown else 0, "0")
    return f"{whole}.{fraction}{percent}" if fraction else whole + percent


def _code(digits: str, pattern: str) -> str:
    """Fill a format such as ``00000`` or ``"ORD-"0000`` from the right."""
    parts = re.findall(f"{_LITERAL}|.", pattern)
    slots = [index for index, part in enumerate(parts) if part == "0"]
    parts = ["" if part[0] in "[_*" else part.removeprefix("\\").strip('"') for part in parts]
    digits = digits.zfill(len(slots))
    spare = len(digits) - len(slots) + 1
    for index, piece in zip(slots, [digits[:spare], *digits[spare:]], strict=True):
        parts[index] = piece
    return "".join(parts).strip()


def _moment(value: date | time | timedelta, shown: str) -> str:
    if isinstance(value, timedelta):
        sign, (minutes, seconds) = "-" * (value.days < 0), divmod(round(abs(value).total_seconds()), 60)
        return f"{sign}{minutes // 60}:{minutes % 60:02}" + (
            f":{seconds:02}" if seconds or "s" in shown else ""
        )
    if isinstance(value, time):
        return _clock(datetime.combine(date.min, value), shown)[1]
    if not isinstance(value, datetime):
        return value.isoformat()
    day, clock = _clock(value, shown)
    return day if "h" not in shown and not clock.strip("0:") else f"{day} {clock}"


def _clock(moment: datetime, shown: str) -> tuple[str, str]:
    if "s.0" in shown:
        precision = "milliseconds"
    else:
        moment = min(moment, datetime.max - _HALF_A_SECOND) + _HALF_A_SECOND
        precision = "seconds" if moment.second or "s" in shown else "minutes"
    return moment.date().isoformat(), moment.time().isoformat(precision)
