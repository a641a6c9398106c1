"""JSON and TOML files, with errors that say where the fault is and how to mend it."""

import json
import re
import tomllib
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.text import read_text

MAX_NESTING = 100

_VALUE_START = re.compile(r"[^\s\ufeff]")
_PATH_FIX = "Write a path with /, or put the text in single quotes, where a backslash is plain."
_COMMA_FIX = "Remove the comma after the last item, if there is one."
_HINTS = (
    (r"^(<{7}|={7}|>{7})", "Finish the merge: this is a conflict marker."),
    (r"^\s*```", "Remove the code fence."),
    (r"(^|[=:,\[{])\s*[“”„‘’]|[“”‘’]\s*($|[=:,\]}])", 'Replace the curly quotes with straight ones (").'),
    (r"[\u00a0\u2000-\u200b\u202f\u3000\ufeff]", "Retype the line: it holds an invisible or no-break space."),
)
_JSON_HINTS = (
    *_HINTS,
    (r'(?<!\\)\\([^"\\/bfnrtu]|u(?![0-9a-fA-F]{4}))', "Double each backslash, or write a path with /."),
    (r"(^|\s)(//|/\*|#)", "Remove the comment: JSON has none."),
    (r"(^|[:,\[{])\s*'", 'Use double quotes (").'),
    (r"[:,\[]\s*(True|False|None)\b", "Write true, false and null in lower case."),
    (r"^\s*[\]}]|,\s*[\]}]", _COMMA_FIX),
    (r"", "Check the quotes, commas and brackets here and on the line above."),
)
_TOML_HINTS = (
    *_HINTS,
    (r'"[^"]*\\', _PATH_FIX),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r"=\s*-?\d+,\d", "Write the number with a decimal point."),
    (r"=\s*\.\d", "Write a 0 before the decimal point."),
    (r"=\s*[\d.]+\s*%", "Write a fraction, such as 0.9."),
    (r"^\s*(//|;)", "Start a comment with #."),
    (r"^\s*[\w-]+\s*:", "Write key = value."),
    (r"=\s*\[?\s*(?!true|false)[^\W\d]", 'Put text in quotes: key = "text".'),
    (r"", "Check the quotes, commas and brackets here and on the line above, and set each key once."),
)


def read_json(path: Path) -> object:
    """Return the value that a JSON file holds."""
    (_, value), *others = json_values(path, read_text(path))
    if others:
        raise SuiteError(f"{path}, line {others[0][0]}: a second JSON value starts here. Keep only one.")
    return value


def json_values(path: Path, text: str) -> list[tuple[int, object]]:
    """Return the values that follow one another in `text`, each with the line on which it starts."""
    if not _VALUE_START.search(text):
        raise SuiteError(f"{path} is empty. Save or export it again.")
    decoder = json.JSONDecoder(object_pairs_hook=_without_twins)
    values, line, start, end = [], 1, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise _json_error(path, text, error) from None
        except RecursionError:
            raise _too_deep(path) from None
        except ValueError as error:
            raise SuiteError(f"{path}, from line {line}: {error}") from None
        if text.count("[", start, end) + text.count("{", start, end) > MAX_NESTING:
            _limit_nesting(path, value)
        values.append((line, value))
    return values


def _json_error(path: Path, text: str, error: json.JSONDecodeError) -> SuiteError:
    position = min(error.pos, len(text.rstrip()) - 1)
    near = text[max(position - 60, 0) : position].rpartition("\n")[2]
    near += text[position : position + 40].partition("\n")[0]
    line = text.count("\n", 0, position) + 1
    # From Python 3.13 the error points at a trailing comma itself, not at the bracket after it.
    hints = (("", _COMMA_FIX),) if "trailing comma" in error.msg else _JSON_HINTS
    return _syntax_error(f"{path}, line {line}", f"not valid JSON ({error.msg})", near, hints)


def read_toml(path: Path) -> dict[str, object]:
    """Return the table that a TOML file holds."""
    text = read_text(path)
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise _too_deep(path) from None
    except ValueError as error:
        lines = text.rstrip().split("\n")
        found = re.search(r"\(at line (\d+)", str(error))
        number = min(int(found[1]), len(lines)) if found else len(lines)
        cause = f"not valid TOML ({str(error).partition(' (at ')[0]})"
        raise _syntax_error(f"{path}, line {number}", cause, lines[number - 1][:200], _TOML_HINTS) from None
    _limit_nesting(path, table)
    _refuse_escaped_paths(path, text)
    return table


def _refuse_escaped_paths(path: Path, text: str) -> None:
    """A Windows path is valid TOML, and another path, if each backslash happens to start an escape."""
    if found := re.search(r'(?m)^[\w ]+= *("[\w.:-]+(\\[bfnrt][\w-]*)+\.[a-z]{2,5}") *(#.*)?$', text):
        line = text.count("\n", 0, found.start()) + 1
        raise SuiteError(f"{path}, line {line}: a backslash in {found[1]} starts an escape. {_PATH_FIX}")


def _without_twins(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value is not found[key] and value != found[key]:
                raise ValueError(f"one object gives the key {key!r} two values. Keep one of them.")
    return found


def _syntax_error(place: str, cause: str, line: str, hints: tuple[tuple[str, str], ...]) -> SuiteError:
    fix = next(fix for pattern, fix in hints if re.search(pattern, line))
    return SuiteError(f"{place}: {cause} in {line.strip()!r}. {fix}")


def _limit_nesting(path: Path, value: object) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        groups = [
            item.values() if isinstance(item, dict) else item
            for item in level
            if isinstance(item, dict | list)
        ]
        if not groups:
            return
        level = [item for group in groups for item in group]
    raise _too_deep(path)


def _too_deep(path: Path) -> SuiteError:
    return SuiteError(f"{path} nests its values more than {MAX_NESTING} levels deep. Flatten them.")
