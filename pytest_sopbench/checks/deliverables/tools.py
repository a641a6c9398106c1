"""The agent's way into its workspace.

The names, descriptions and messages are in every recording, so they must not change.
"""

import re
from collections.abc import Sequence
from typing import Any

from pytest_sopbench.checks.deliverables.contents import Cell, as_text
from pytest_sopbench.checks.deliverables.workspace import Workspace, inner_path
from pytest_sopbench.core.errors import ToolError
from pytest_sopbench.core.tools.declare import Context, tool

PAGE_CHARACTERS = 20_000
_SHEET_NAME = re.compile(r"(?!')[^\x00-\x1f\\/*?:\[\]\ud800-\udfff]{1,31}(?<!')")
_NOT_IN_A_CELL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@tool
def list_files(ctx: Context) -> list[dict[str, object]]:
    """List every file in the workspace, with its size in characters."""
    files = ctx.state.workspace.files
    return [{"path": path, "size": len(as_text(files[path]))} for path in sorted(files)]


@tool
def read_file(ctx: Context, path: str, offset: int = 0) -> str:
    """Read a file of the workspace. A .xlsx file comes back as CSV, sheet by sheet.

    Args:
        offset: The character to start at, for a long file.
    """
    workspace: Workspace = ctx.state.workspace
    start = max(offset, 0)
    text, end = workspace.text(_existing(workspace, path)), start + PAGE_CHARACTERS
    return text[start:end] + (f"\n[The file goes on. Read it with offset={end}.]" if len(text) > end else "")


@tool
def write_file(ctx: Context, path: str, content: str) -> dict[str, str]:
    """Create or replace a text file in the workspace, such as Markdown, CSV or JSON."""
    return {"written": ctx.state.workspace.write(path, content)}


@tool
def write_xlsx(ctx: Context, path: str, rows: list[list[Any]], sheet: str = "Sheet1") -> dict[str, str]:
    """Create or replace one sheet of a .xlsx file in the workspace. Text stays text: there are no formulas.

    Args:
        rows: The headings, then each row. A cell is text, a number, true, false or null.
    """
    workspace: Workspace = ctx.state.workspace
    before = workspace.files.get(inner_path(path), {})
    sheets = {} if isinstance(before, str) else dict(before)
    name = next((other for other in sheets if other.casefold() == sheet.casefold()), sheet)
    return {"written": workspace.write(path, {**sheets, name: checked_sheet(sheet, rows)})}


@tool
def delete_file(ctx: Context, path: str) -> dict[str, str]:
    """Delete a file of the workspace."""
    name = _existing(ctx.state.workspace, path)
    del ctx.state.workspace.files[name]
    return {"deleted": name}


def checked_sheet(name: str, rows: Sequence[Sequence[Any]]) -> tuple[tuple[Cell, ...], ...]:
    """The rows, if a spreadsheet program could hold them under this name."""
    if not _SHEET_NAME.fullmatch(name):
        raise ToolError("A sheet's name has 1 to 31 characters, and none of \\ / * ? : [ ].")
    if any(len(row) > 16_384 for row in rows):
        raise ToolError("A row has at most 16384 cells.")
    for cell in (cell for row in rows for cell in row):
        if not isinstance(cell, Cell):
            raise ToolError("A cell is text, a number, true, false or null.")
        if isinstance(cell, str) and (len(cell) > 32_767 or _NOT_IN_A_CELL.search(cell)):
            raise ToolError("A cell has at most 32767 characters, and no control characters.")
    return tuple(map(tuple, rows))


def _existing(workspace: Workspace, path: str) -> str:
    name = inner_path(path)
    if name not in workspace.files:
        raise ToolError("There is no such file. Call list_files to see the workspace.")
    return name


WORKSPACE_TOOLS = (list_files, read_file, write_file, write_xlsx, delete_file)
WORKSPACE_TOOL_NAMES = frozenset(declared.spec.name for declared in WORKSPACE_TOOLS)
