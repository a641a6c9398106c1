"""Reads from a tool's result, as a model gets it, what the tool returned and whether it failed."""

import ast
import json
import re
from contextlib import suppress

from pytest_sopbench.core.json_data import plain, readable_json

# How frameworks tell a model that a call gave no result, where the API has no flag for it.
_FAILURE = re.compile(
    r"""\s*(
        (?i: error: | error\ (invoking|executing)\ tool | an\ error\ occurred )
        # The OpenAI Agents SDK
        | Tool\ '[^']*'\ (timed\ out|not\ found)
        | Tool\ execution\ (failed|was\ not\ approved)
        | Multiple\ handoffs\ detected
        # Pydantic AI
        | The\ tool\ call\ was\ (denied|interrupted)
        | Tool\ not\ executed
        # LangChain's middleware
        | Tool\ '[^']*'\ failed\ after
        | Tool\ call\ limit\ exceeded
        | User\ rejected\ the\ tool\ call
        # Vercel's AI SDK
        | Invalid\ input\ for\ tool
        | Model\ tried\ to\ call\ unavailable\ tool
        | Tool\ (call\ )?execution\ denied
        # Strands
        | Unknown\ tool:
        | Tool\ (execution\ )?cancelled
    )
    # The opening of an object that has an error, but holds a value that cannot be read, such as a date.
    | \{( 'status':\ 'error' | 'error':\ ['"][^'"] )""",
    re.VERBOSE,
)
_FAILURE_ENDING = "Fix the errors and try again."
_TIMEOUT = re.compile(r"Tool '[^']*' timed out|Timed out after|The tool call was interrupted")
# How LangChain tells a model that a person changed its call.
_RAN_INSTEAD = re.compile(r"Executed instead: ([\w.-]+) with arguments")
_ERROR_KEYS = ("error", "error_message", "isError")


def reports_an_error(text: str) -> bool:
    """Whether a result is an object that holds an error, or text in which a framework reports one."""
    if text.startswith('"'):
        # A loop that sends json.dumps(result) puts quotes round a result that is text.
        with suppress(ValueError):
            return reports_an_error(json.loads(text))
    if 'rror"' in text or '"error_message"' in text:
        with suppress(ValueError, RecursionError):
            return _holds_an_error(json.loads(text))
    if text.startswith('{"') and text.endswith("}"):
        return False
    return bool(_FAILURE.match(text)) or text.endswith(_FAILURE_ENDING)


def is_a_timeout(text: str) -> bool:
    """Whether a framework stopped waiting for a tool, which may yet have done its work."""
    return bool(_TIMEOUT.match(text))


def ran_instead(text: str) -> list[str]:
    """Return the tools that a result says ran in place of the call that was asked for."""
    return _RAN_INSTEAD.findall(text)


def _holds_an_error(result: object) -> bool:
    if not isinstance(result, dict):
        return False
    return result.get("status") == "error" or any(result.get(key) for key in _ERROR_KEYS)


def as_json(text: str) -> str | None:
    """Return a result as JSON, or ``None`` if it is plain text.

    The OpenAI Agents SDK, like many a hand-written loop, sends ``str(result)``: ``{'paid': True}``.
    """
    with suppress(ValueError, RecursionError):
        return None if isinstance(json.loads(text), str) else text
    if text.startswith(("{", "[")) or text in ("True", "False", "None"):
        # This reads literals only, and runs nothing.
        with suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return readable_json(plain(ast.literal_eval(text)))
    return None
