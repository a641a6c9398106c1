"""A case's input files: written in its cell, or copied from the suite's folder."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_sopbench.checks.deliverables.contents import JSON_SUFFIXES, Content, suffix_of
from pytest_sopbench.checks.deliverables.tools import checked_sheet
from pytest_sopbench.checks.deliverables.workspace import inner_path
from pytest_sopbench.core.errors import SuiteError, ToolError
from pytest_sopbench.files.text import read_text
from pytest_sopbench.loaders.native.source import Source

MAX_INPUT_BYTES = 5 << 20
_LITTER = re.compile(r"\..*|~\$.*|.*~|Thumbs\.db|desktop\.ini|__pycache__|__MACOSX")


class InputFiles:
    """Reads the files that cases name, each once."""

    def __init__(self, source: Source) -> None:
        self._folder, self._decoder = source.folder.resolve(), source.decoder
        self._read: dict[Path, Content] = {}

    def of(self, cell: Any, place: str) -> dict[str, Content]:
        """The files by their path in the workspace."""
        files: dict[str, Content] = {}
        try:
            for path, content in _inline(cell) if isinstance(cell, dict) else self._copied(cell):
                if files.setdefault(inner_path(path), content) is not content:
                    raise ToolError(f"Two files would be named {path}. Rename one.")
        except ToolError as error:
            raise SuiteError(f"{place}: {error}") from None
        return files

    def _copied(self, cell: Any) -> Iterator[tuple[str, Content]]:
        names = cell if isinstance(cell, list) else re.split(r"[;\n]", str(cell or ""))
        for name in filter(None, (str(item).strip().replace("\\", "/") for item in names)):
            start = self._inside(self._folder / name)
            if start == self._folder:
                raise ToolError("The suite's own folder holds the answers. Name a folder inside it.")
            if start.is_dir():
                yield from self._under(start, "", (start,))
            else:
                yield Path(name).name, self._content(start)

    def _under(self, folder: Path, prefix: str, above: tuple[Path, ...]) -> Iterator[tuple[str, Content]]:
        for entry in sorted(item for item in folder.iterdir() if not _LITTER.fullmatch(item.name)):
            real = self._inside(entry)
            if not real.is_dir():
                yield prefix + entry.name, self._content(real)
            elif any(item.is_relative_to(real) for item in above):
                raise ToolError(f"{entry} is a link to a folder that holds it. Remove the link.")
            else:
                yield from self._under(real, f"{prefix}{entry.name}/", (*above, real))

    def _inside(self, path: Path) -> Path:
        try:
            real = path.resolve(strict=True)
        except (OSError, RuntimeError, ValueError):
            raise ToolError(f"{path} does not exist. Give a path from the suite's folder.") from None
        if not real.is_relative_to(self._folder):
            raise ToolError(f"{path} leads out of the suite's folder. Copy the file into the suite.")
        return real

    def _content(self, path: Path) -> Content:
        if path not in self._read:
            if path.stat().st_size > MAX_INPUT_BYTES:
                raise ToolError(f"{path} holds more than {MAX_INPUT_BYTES >> 20} MB. Give the agent less.")
            if path.suffix.lower() == ".xlsx":
                from pytest_sopbench.checks.deliverables.xlsx import read_xlsx

                self._read[path] = read_xlsx(path)
            else:
                self._read[path] = read_text(path, self._decoder)
        return self._read[path]


def _inline(files: dict[str, Any]) -> Iterator[tuple[str, Content]]:
    for path, value in files.items():
        if suffix_of(path) == ".xlsx":
            sheets = value if isinstance(value, dict) else {"Sheet1": value}
            if not sheets or not all(map(_is_grid, sheets.values())):
                raise ToolError(f"{path} is not a list of rows. Write [[heading, ...], [cell, ...]].")
            yield path, {name: checked_sheet(name, rows) for name, rows in sheets.items()}
        elif isinstance(value, str):
            yield path, value
        elif suffix_of(path) == JSON_SUFFIXES[0]:
            yield path, json.dumps(value, ensure_ascii=False) + "\n"
        else:
            raise ToolError(f"{path} is not text. Put its content in quotes.")


def _is_grid(rows: object) -> bool:
    return isinstance(rows, list) and all(isinstance(row, list) for row in rows)
