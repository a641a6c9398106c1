"""From the name after ``--sop-agent`` to an agent."""

import inspect
import pkgutil
import sys
from pathlib import Path
from typing import Any, cast

from pytest_sopbench.agents.function_calling import function_calling
from pytest_sopbench.agents.harness import HarnessAgent
from pytest_sopbench.agents.react import react
from pytest_sopbench.errors import SopError, SuiteError
from pytest_sopbench.models.faults import missing_credentials
from pytest_sopbench.suite import Suite
from pytest_sopbench.task import Agent


def built_in_agent(name: str, suite: Suite) -> Agent:
    if name != "reference":
        return react if name == "react" else function_calling
    if suite.reference is None:
        raise SuiteError(f"{suite.path.parent} has no reference.py. Add one, or choose another --sop-agent.")
    return suite.reference()


def import_agent(name: str, root: Path) -> Agent:
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    try:
        return as_agent(pkgutil.resolve_name(name))
    except Exception as error:
        fix = missing_credentials(error) or f"Give package.module:callable, importable from {root}."
        raise SopError(
            f"--sop-agent={name} cannot be loaded: {type(error).__name__}: {error}. {fix}"
        ) from None


def as_agent(value: Any) -> Agent:
    """A callable of a task as it is; a class or an object for Amazon's harness, adapted."""
    if inspect.isclass(value):
        return lambda task: as_agent(value())(task)
    if hasattr(value, "execute") and not callable(value):
        return HarnessAgent(value.execute)
    if not callable(value):
        raise SopError(
            f"the agent is a {type(value).__name__}, which cannot be called. Give a function of a task."
        )
    if inspect.isroutine(value) and list(inspect.signature(value).parameters)[:3] == ["sop", "task", "tools"]:
        return HarnessAgent(value)
    return cast(Agent, value)
