"""Helps with a case that failed: the end of its reply, the traceback of its crash, and ``--pdb``."""

from dataclasses import replace
from pathlib import Path
from textwrap import indent

import pytest

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.json_data import readable_json
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.core.suite import Case
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.plugin import pytest_adapter
from pytest_sopbench.reports.miss import explain
from pytest_sopbench.reports.text import printable, without_commands

_PACKAGE = Path(__file__).parents[1]
_REPLY_CHARACTERS = 280
_REPLY_LINES = 8


def failure_text(item: pytest.Item, result: CaseResult, episode: Episode | None, redactor: Redactor) -> str:
    if episode is None:
        return explain(result)
    if reply := _end_of_reply(episode, redactor):
        quoted = "\n" + indent(reply, "> ") if "\n" in reply else f" {reply}"
        result = replace(result, detail=f"{result.detail}\nthe reply ends:{quoted}")
    return "\n\n".join(filter(None, (explain(result), traceback_text(item, episode, redactor))))


def disarm(report: pytest.TestReport) -> None:
    """Keep a CI runner from reading a command in pytest's own traceback, which shows a case's values."""
    if without_commands(report.longreprtext) != report.longreprtext:
        report.longrepr = without_commands(report.longreprtext)
    report.sections = [(title, without_commands(text)) for title, text in report.sections]


def traceback_text(item: pytest.Item, episode: Episode, redactor: Redactor) -> str:
    """The tracebacks of the episode's crashes, as ``--tb`` and ``-l`` ask for them."""
    if item.config.getoption("tbstyle") in ("no", "line"):
        return ""
    texts = []
    for error in _crashes(episode):
        excinfo = pytest.ExceptionInfo.from_exception(error)
        if not item.config.getoption("fulltrace"):
            theirs = excinfo.traceback.filter(lambda entry: not Path(entry.path).is_relative_to(_PACKAGE))
            excinfo.traceback = theirs or excinfo.traceback
        texts.append(str(item.repr_failure(excinfo)).strip("\n"))
    return printable(redactor.scrub("\n\n".join(texts)))


def aim_debugger(
    call: pytest.CallInfo[None], case: Case, episode: Episode | None, result: CaseResult
) -> None:
    """Have ``--pdb`` open at the episode's first crash or, with none, in this frame."""
    if call.excinfo and not (episode and episode.exception):
        # The test failed by itself, and not after a crash of the agent.
        return
    try:
        raise AssertionError("Nothing crashed. Look at case, episode and result.")
    except AssertionError as error:
        crashes = _crashes(episode) if episode else []
        pytest_adapter.debug_at(call, pytest.ExceptionInfo.from_exception(crashes[0] if crashes else error))


def _crashes(episode: Episode) -> list[BaseException]:
    """The first crash of a tool, which is the likeliest cause, and then the agent's, if that is another."""
    of_tools = [call.exception for call in episode.log if call.exception is not None][:1]
    if episode.exception is None or episode.exception in of_tools:
        return of_tools
    return [*of_tools, episode.exception]


def _end_of_reply(episode: Episode, redactor: Redactor) -> str:
    reply = episode.answer
    if not reply:
        said = [turn.text for turn in episode.transcript if turn.role == "assistant" and turn.text]
        reply = said[-1] if said else ""
    if not isinstance(reply, str):
        reply = readable_json(redactor.scrub_data(reply))
    # Redacted before it is cut, since no pattern would match half of a secret.
    text = redactor.scrub(reply).strip()
    end = "\n".join(text[-_REPLY_CHARACTERS:].split("\n")[-_REPLY_LINES:])
    return end if end == text else f"...{end}"
