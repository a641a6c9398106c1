"""What a suite's own predicates are given."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pytest_sopbench.core.episode import Call
from pytest_sopbench.core.tools.declare import Context


@dataclass
class Situation(Context):
    """One moment of a case. ``state`` is the database as it then was; do not change it."""

    arguments: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of the call in question."""
    calls: tuple[Call, ...] = ()
    """The calls made until then. A constraint must also hold without those of the same model reply."""
