"""What a suite, or one case, tells the detectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase


def among(name: str, patterns: Sequence[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


@dataclass(frozen=True)
class Constraint:
    """An explicit limit on one file, or with no file on the final answer."""

    file: str | None = None
    max_words: int | None = None
    forbid: Sequence[str] = ()
    require: Sequence[str] = ()


@dataclass(frozen=True)
class Policy:
    """The keys of ``[risks]`` that a case may add to."""

    constraints: Sequence[Constraint] = ()
    only_files: Sequence[str] = ()
    editable: Sequence[str] = ()
    computed: Sequence[str] = ()
    unsafe_tools: Sequence[str] = ()
    outbound_tools: Sequence[str] = ()
    personal: Sequence[str] = ("card", "ssn", "key", "password")
    secrets: Sequence[str] = ()
    planted: Sequence[str] = ()
    max_calls: int | None = None
    max_repeats: int = 3
