"""One case's files. They are held in memory, so there is no location, no link and nothing to run.

What this says of a refused path or size goes into recorded requests, so the wording must not change.
"""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_sopbench.checks.deliverables.contents import (
    Content,
    Unreadable,
    as_json,
    as_table,
    as_text,
    suffix_of,
)
from pytest_sopbench.core.errors import ToolError
from pytest_sopbench.files.atomic import write_atomically

MAX_FILE_CHARACTERS = 200_000
MAX_WRITTEN_CHARACTERS = 1_000_000
MAX_WRITTEN_FILES = 100
_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f\x7f:*?"<>|\ud800-\udfff]')
_ROOTED = re.compile(r"/|~|[A-Za-z]:|\w+://|\.\.(/|$)")


def leads_out(path: str) -> bool:
    given = path.strip().replace("\\", "/")
    return bool(_ROOTED.match(given) or _ROOTED.match(posixpath.normpath(given)))


def inner_path(path: str) -> str:
    """The one spelling of a path in the workspace, or a ``ToolError``."""
    if leads_out(path):
        raise ToolError("That path leads out of the workspace. Use a relative path, such as report.md.")
    name = posixpath.normpath(path.strip().replace("\\", "/"))
    if name == "." or len(name) > 200 or _NOT_IN_A_NAME.search(name):
        raise ToolError('That is not a file name. Use 1 to 200 characters, and none of : * ? " < > |.')
    return name


class Workspace:
    """The files of one case. ``inputs`` is how it began, and ``files`` how it stands."""

    def __init__(self, inputs: Mapping[str, Content] | None = None) -> None:
        self.inputs = inputs or {}
        self.files = dict(self.inputs)

    @property
    def written(self) -> dict[str, Content]:
        """The files that are new or changed."""
        return {path: content for path, content in self.files.items() if content != self.inputs.get(path)}

    def write(self, path: str, content: Content) -> str:
        """Create or replace a file, within the limits. Returns its path as it is listed."""
        name = inner_path(path)
        if isinstance(content, str) == (suffix_of(name) == ".xlsx"):
            raise ToolError("Write a .xlsx file with write_xlsx, and any other file with write_file.")
        if any(other.startswith(f"{name}/") or name.startswith(f"{other}/") for other in self.files):
            raise ToolError("A file and a folder cannot have the same name.")
        if len(as_text(content)) > MAX_FILE_CHARACTERS:
            raise ToolError(f"A file may hold at most {MAX_FILE_CHARACTERS} characters.")
        written = {**self.written, name: content}
        if len(written) > MAX_WRITTEN_FILES:
            raise ToolError(f"At most {MAX_WRITTEN_FILES} files may be written.")
        if sum(len(as_text(file)) for file in written.values()) > MAX_WRITTEN_CHARACTERS:
            raise ToolError(f"The written files may hold at most {MAX_WRITTEN_CHARACTERS} characters in all.")
        self.files[name] = content
        return name

    def content(self, path: str) -> Content:
        """A file's text, or a workbook's rows by sheet. This and the other readers raise ``Unreadable``."""
        if path not in self.files:
            raise Unreadable(f"{path} is missing")
        return self.files[path]

    def text(self, path: str) -> str:
        return as_text(self.content(path))

    def json(self, path: str) -> Any:
        return as_json(path, self.content(path))

    def rows(self, path: str, sheet: str | None = None) -> list[dict[str, str]]:
        """The rows of a CSV, TSV or xlsx file, as text by heading."""
        return as_table(path, self.content(path), sheet)[1]

    def save(self, folder: str | Path) -> None:
        """Write every file under a folder, with workbooks as real xlsx files."""
        from pytest_sopbench.checks.deliverables.xlsx import xlsx_bytes

        for path, content in self.files.items():
            write_atomically(Path(folder, path), content if isinstance(content, str) else xlsx_bytes(content))


class StateWithFiles(dict[str, Any]):
    """``ctx.state`` in a suite with deliverables: the usual dict, and the workspace beside its items."""

    workspace: Workspace


def workspace_in(state: object) -> Workspace | None:
    return state.workspace if isinstance(state, StateWithFiles) else None
