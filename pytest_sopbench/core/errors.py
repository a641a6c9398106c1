"""What can go wrong. Every message names the file, the cause and the fix."""

import sys
import traceback
from collections.abc import Callable
from contextlib import ContextDecorator
from pathlib import Path


class SopError(Exception):
    """A problem that the user can fix; shown as its message, with no traceback."""


class SuiteError(SopError):
    """A suite, or a file that it needs, is broken."""


class ReportError(SopError):
    """A stored report or baseline cannot be used."""


class ToolError(Exception):
    """Raise it in a tool to give the agent exactly this message as an error result."""


class ToolCrash(ToolError):
    """A tool's own code raised something else. The model is given its kind and its message."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(error_text(error))
        self.error = error


class CaseEnded(BaseException):
    """Ends a case from inside the agent.

    Not an ``Exception``, so that SDK retry loops and an agent's own handlers let it through.
    """

    detail = ""


class Finished(CaseEnded):
    """The episode is over and is to be judged, although the agent did not return."""


class Incomplete(CaseEnded):
    """The agent did not finish, by its own doing."""


class Stale(CaseEnded):
    """The recording does not hold this request, and calling the model is not allowed."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.detail = detail


class InfrastructureError(CaseEnded):
    """The case cannot be judged, through no fault of the agent."""


class Throttled(InfrastructureError):
    """The provider asks for fewer calls. The run waits and sends this one again."""

    retry_after: float | None = None


class Refused(InfrastructureError):
    """The provider does not take this request. ``advice`` names the setting at fault, if it can be told."""

    def __init__(self, cause: str, model: str, advice: str = "") -> None:
        super().__init__(f"{cause}. {advice}".strip())
        self.model = model
        self.advice = advice


class InternalError(InfrastructureError):
    """This package's own code raised. It is never the agent's miss, whoever wraps or swallows it."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(
            f"pytest-sopbench itself raised {error_text(error)}{raised_at(error)}. "
            "Please report it, with the traceback."
        )
        self.detail = "".join(traceback.format_exception(error, limit=-8)).rstrip()


class RunStopped(InfrastructureError):
    """Every further model call would fail in the same way, so none is to be made."""


class TimedOut(Incomplete):
    """The case ran past its time limit."""

    def __init__(self, seconds: float) -> None:
        super().__init__(f"time limit of {seconds:g} s reached")
        self.seconds = seconds


class Overflow(Incomplete):
    """The conversation outgrew the model's context."""

    def __init__(self) -> None:
        super().__init__("the conversation outgrew the model's context window")


def as_ending(error: Exception) -> CaseEnded:
    """What an exception from our own code means for the case."""
    if isinstance(error, SopError):
        return InfrastructureError(str(error))
    return interruption(error) or InternalError(error)


class own_code(ContextDecorator):
    """Encloses code of ours that an agent calls, so that a fault in it is not taken for the agent's.

    ``end_case`` is told of the ending too, since the agent may swallow it.
    """

    def __init__(self, end_case: Callable[[CaseEnded], None] | None = None) -> None:
        self._end_case = end_case

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if not isinstance(error, (Exception, CaseEnded)):
            return
        ending = error if isinstance(error, CaseEnded) else as_ending(error)
        if self._end_case is not None:
            self._end_case(ending)
        raise ending from None


def error_text(error: BaseException) -> str:
    """Its kind and its message. A failed tool's result is worded so, and that must not change."""
    return f"{type(error).__name__}: {error}"


def raised_at(error: BaseException) -> str:
    """The file and the line, in brackets, to follow ``error_text``. A user's file rather than one of ours."""
    frames, ours = traceback.extract_tb(error.__traceback__), Path(__file__).parents[1]
    frames[:] = [frame for frame in frames if not Path(frame.filename).is_relative_to(ours)] or frames
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""


def interruption(error: BaseException) -> InfrastructureError | None:
    """``pytest.exit``, and pytest-timeout's limit, are not the agent's doing."""
    kind = type(error)
    if kind.__name__ == "Exit" and kind.__module__.startswith("_pytest"):
        return RunStopped(f"pytest.exit was called: {error}")
    if kind.__name__ == "Failed" and str(error).startswith("Timeout"):
        return InfrastructureError(
            "pytest-timeout ended the case. To count a slow case as a miss, use --sop-timeout."
        )
    return None


def is_a_skip(error: BaseException) -> bool:
    """A skip from inside a case would drop it from the rates and could lift a gate, so it is an error."""
    return type(error).__name__ in ("Skipped", "SkipTest", "XFailed")


def is_users_module(name: str | None) -> bool:
    """False for the standard library, pytest and this package."""
    package = (name or "builtins").partition(".")[0]
    return package not in sys.stdlib_module_names and package not in ("pytest_sopbench", "pytest", "_pytest")
