"""Tell a value from what a model writes round it: a status mark, a sum, a reason."""

import re

STATUS_MARKS = "✅✔✓☑⚠🟢🟡🟠🔴❌✗⛔🚫\ufe0f "

_LONGEST = 500
_CROSS = re.compile("[❌✗⛔🚫]")
_REFUSAL = re.compile(
    r"\b(?:no|not|false|den[iy]\w*|(?:reject|declin|fail|block|refus|remov)\w*|invalid|ineligible)\b", re.I
)
_COURTESY = re.compile(r"(?<=[.!]) (?:Please l|L)et me know [^.?\n]*+\.?\Z")
_EXCLAMATION = re.compile(r"(?<=[^!])!++(?=[*`]*+\Z)")
_SUM = re.compile(r"(?:[-+*/×÷−()\d.,$€£% ]++=)++(.+)")
_BRACKETED = re.compile(r"\[([^\W\d][\w -]*+)\]")
_LAST_ITEM = re.compile(r",? and (?=[^,]*\Z)")
_REASON = re.compile(
    r"(?P<value>.{1,60}?)(?:,? (?=because )|(?: [-–—] |—| \()(?=(?:because|since|the|all) "
    r"|no (?!wait|longer)|(?<=\()[$€£]?\d))"
    r"(?P<reason>(?:[^\s()]++ ){3,}+[^\s()]++)\)?\.?",
    re.IGNORECASE,
)
_RESERVATION = re.compile(
    r"\?|['’]ll\b|\b(?:or|if|unless|but|(?:al)?though|however|otherwise|instead|except|only|until|once|when"
    r"|pending|provided|assuming|subject|yet|still|first|rest|others?|remain\w*|part\w*|now|actual\w*"
    r"|(?-i:may)|maybe|might|c?ould|would|should|must|will|needs?|perhaps|possibl[ey]|probably|likely|guess"
    r"|un(?:sure|clear|certain)|wrong|(?:in)?correct\w*|chang\w+|previous|old|original|answer|final)\b",
    re.IGNORECASE,
)


class Remarked(str):
    """A value that came with a remark. It is the whole text, and also matches as its `essence`."""

    __slots__ = ()


def remarked(value: object) -> object:
    """Return the value, as `Remarked` if there is something to take off it."""
    return Remarked(value) if isinstance(value, str) and essence(value) != value else value


def essence(text: str) -> str:
    """Return a value without its remarks. One that may qualify the value stays."""
    if len(text) > _LONGEST or text.isidentifier():
        return text
    text = _EXCLAMATION.sub("", _COURTESY.sub("", text))
    if (found := _REASON.fullmatch(text)) and not is_qualifying(found["reason"]):
        text = found["value"]
    elif found := _SUM.fullmatch(text) or _BRACKETED.fullmatch(text):
        text = found[1]
    return _LAST_ITEM.sub(", ", unmarked(text), count=1)


def is_qualifying(remark: str) -> bool:
    """Tell whether a remark may take something back from its value."""
    return bool(_RESERVATION.search(remark))


def unmarked(text: str) -> str:
    """Take the status marks off a value. A cross stays unless the value agrees with it: `❌ approve`."""
    if _CROSS.search(text) and not _REFUSAL.search(text):
        return text
    return text.strip(STATUS_MARKS) or text
