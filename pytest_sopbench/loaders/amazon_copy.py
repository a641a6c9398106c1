"""Amazon's tools open their own files as plain UTF-8 with commas, however those were saved."""

import atexit
import csv
import io
import shutil
import tempfile
from pathlib import Path

from pytest_sopbench.files.table import Table
from pytest_sopbench.files.text import read_text


def readable_folder(folder: Path, labelled: str, table: Table) -> Path:
    """The folder itself or, if its tools would misread a file, a copy with that file written plainly."""
    files = [folder / "toolspecs.json", *folder.glob("*.csv")]
    plainly = {path.name: read_text(path) for path in files if not _is_plain_utf8(path)}
    headings = next(csv.reader([read_text(folder / labelled).partition("\n")[0]]), [])
    if tuple(headings) != table.columns:
        plainly[labelled] = _with_commas(table)
    if not plainly:
        return folder
    scratch = tempfile.mkdtemp(prefix="sopbench-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    copy = shutil.copytree(
        folder, Path(scratch, folder.name), ignore=shutil.ignore_patterns("cassettes", *plainly)
    )
    for name, text in plainly.items():
        (copy / name).write_bytes(text.encode())
    return copy


def _is_plain_utf8(path: Path) -> bool:
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        return False
    return not text.startswith("\ufeff") and "\0" not in text


def _with_commas(table: Table) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, table.columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(row.cells for row in table.rows)
    return text.getvalue()
