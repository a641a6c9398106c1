"""JSON and TOML files. A fault is reported in the parser's own words, with its place."""

import json
import re
import tomllib
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.text import Decoder, read_text

MAX_NESTING = 100

_VALUE_START = re.compile(r"[^\s\ufeff]")


def read_json(path: Path, decoder: Decoder | None = None) -> object:
    """Return the value that a JSON file holds."""
    (_, value), *others = json_values(path, read_text(path, decoder))
    if others:
        raise SuiteError(f"{path}, line {others[0][0]}: a second JSON value starts here. Keep only one.")
    return value


def json_values(path: Path, text: str) -> list[tuple[int, object]]:
    """Return the values that follow one another in `text`, each with the line on which it starts."""
    if not _VALUE_START.search(text):
        raise SuiteError(f"{path} is empty. Save or export it again.")
    parser = json.JSONDecoder(object_pairs_hook=_without_duplicates)
    values, line, start, end = [], 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = parser.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"not valid JSON ({error.msg}: column {error.colno})"
            raise SuiteError(f"{path}, line {error.lineno}: {cause}. Correct it there.") from None
        except RecursionError:
            raise _too_deep(path) from None
        except ValueError as error:
            raise SuiteError(f"{path}, from line {line}: {error}") from None
        if text.count("[", start, end) + text.count("{", start, end) > MAX_NESTING:
            _limit_nesting(path, value)
        values.append((line, value))
    return values


def read_toml(path: Path, decoder: Decoder | None = None) -> dict[str, object]:
    """Return the table that a TOML file holds."""
    text = read_text(path, decoder)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        raise SuiteError(f"{path} is not valid TOML: {error}. Correct it there.") from None
    _limit_nesting(path, table)
    # A Windows path is valid TOML, and another path, if each backslash happens to start an escape.
    if found := re.search(r'(?m)^[\w ]+= *("[\w.:-]+(\\[bfnrt][\w-]*)+\.[a-z]{2,5}") *(#.*)?$', text):
        line = text.count("\n", 0, found.start()) + 1
        fix = "Write a path with /, or put the text in single quotes, where a backslash is plain."
        raise SuiteError(f"{path}, line {line}: a backslash in {found[1]} starts an escape. {fix}")
    return table


def _without_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value is not found[key] and value != found[key]:
                raise ValueError(f"one object gives the key {key!r} two values. Keep one of them.")
    return found


def _limit_nesting(path: Path, value: object, depth: int = 1) -> None:
    if isinstance(value, dict | list):
        if depth > MAX_NESTING:
            raise _too_deep(path)
        for item in value.values() if isinstance(value, dict) else value:
            _limit_nesting(path, item, depth + 1)


def _too_deep(path: Path) -> SuiteError:
    return SuiteError(f"{path} nests its values more than {MAX_NESTING} levels deep. Flatten them.")
