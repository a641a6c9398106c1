"""From the name after ``--sop-agent`` to an agent."""

import inspect
import pkgutil
import sys
import traceback
from pathlib import Path
from typing import Any, cast

from pytest_sopbench.core.errors import SopError, SuiteError, error_text
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.core.task import Agent
from pytest_sopbench.llm.dialects import missing_credentials
from pytest_sopbench.runner.agents.function_calling import function_calling
from pytest_sopbench.runner.agents.react import react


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
    except SopError as error:
        raise SopError(f"--sop-agent={name}: {error}") from None
    except (Exception, SystemExit) as error:
        if no_key := missing_credentials(error):
            raise SopError(f"--sop-agent={name}: {no_key}") from None
        cause = error_text(error)
        raise SopError(f"--sop-agent={name} cannot be loaded: {cause}. {_fix(error, root)}") from None


def _fix(error: BaseException, root: Path) -> str:
    """A fault within the agent's module has a frame there; a wrong name has none."""
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    if own:
        return f"See {own[-1].filename}, line {own[-1].lineno}."
    return f"Give package.module:callable, importable from {root}."


def as_agent(value: Any) -> Agent:
    """A callable of a task as it is; a class, an object or a function for Amazon's harness, adapted."""
    if inspect.isclass(value):
        if not _takes(value, 0):
            raise SopError(
                f"the class {value.__name__} needs arguments. Give an object of it, or a function of a task."
            )
        return lambda task: as_agent(value())(task)
    if callable(value) and _takes(value, 1):
        return cast(Agent, value)
    execute = getattr(value, "execute", value)
    if callable(execute) and _takes(execute, 3):
        from pytest_sopbench.runner.agents.harness import HarnessAgent

        return HarnessAgent(execute)
    raise SopError(
        f"the agent, a {type(value).__name__}, cannot be called with a task. "
        "Give a function of a task, or an object with execute(sop, task, tools)."
    )


def _takes(function: Any, count: int) -> bool:
    try:
        inspect.signature(function).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:
        return True
    return True
