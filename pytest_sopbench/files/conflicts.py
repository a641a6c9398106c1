"""Files in which git has marked a merge conflict."""

import re

_CONFLICT = re.compile(
    rb"^<{7,} .*?\n(?P<ours>.*?)(?:^\|{7,}.*?)?^={7,}\r?\n(?P<theirs>.*?)^>{7,} .*?(?:\n|\Z)",
    re.MULTILINE | re.DOTALL,
)


def is_conflicted(data: bytes) -> bool:
    return _CONFLICT.search(data) is not None


def sides_of(data: bytes) -> list[bytes]:
    """Return the file with our side of every conflict, and with theirs."""
    return [_CONFLICT.sub(rb"\g<ours>", data), _CONFLICT.sub(rb"\g<theirs>", data)]
