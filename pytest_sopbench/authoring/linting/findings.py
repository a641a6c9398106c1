"""What a check of a suite reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.suite import Case

Severity = Literal["error", "warning"]


@dataclass(frozen=True)
class Finding:
    """One fault. ``subject`` is the tool or column at fault, if there is one."""

    kind: str
    severity: Severity
    message: str
    subject: str | None = None


def error_if(condition: object) -> Severity:
    return "error" if condition else "warning"


def case_ids(cases: Iterable[Case]) -> str:
    return listed([case.id for case in cases], 3)
