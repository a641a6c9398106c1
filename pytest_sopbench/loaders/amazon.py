"""Amazon SOP-Bench folders, as they are."""

import atexit
import csv
import inspect
import io
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from pytest_sopbench.checks.answer import AnswerCheck
from pytest_sopbench.core.errors import SuiteError, error_text
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.messages import ToolSpec
from pytest_sopbench.core.suite import Case, Suite, context_of
from pytest_sopbench.core.tools.declare import Context, Tool, run_tool_code
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.files.modules import FolderModules
from pytest_sopbench.files.structured import read_json
from pytest_sopbench.files.table import CaseTable, read_table, require_cases
from pytest_sopbench.files.text import Decoder, read_prose, read_text
from pytest_sopbench.loaders.native.cases import cases_from, derived_ids

LABELLED = "test_set_with_outputs.csv"
UNLABELLED = "test_set_without_outputs.csv"


def load_amazon(path: Path) -> Suite:
    """Load the suite whose ``sop.txt`` this is."""
    folder = path.parent
    inputs, outputs = _declared_columns(folder / "metadata.json")
    decoder = Decoder()
    table = read_table(folder / LABELLED, [*inputs, *outputs], decoder=decoder)
    require_cases(folder / LABELLED, table)
    inputs = [name for name in inputs or _unlabelled_columns(folder, table) if name not in outputs]
    rows = dict(zip(derived_ids(table.rows, inputs), table.rows, strict=True))
    return Suite(
        name=folder.name,
        path=path,
        sop=read_prose(path, decoder),
        sop_name=path.name,
        cases=cases_from(rows, inputs, outputs),
        outputs=tuple(outputs),
        checks=(AnswerCheck(),),
        tools=_tools(folder, table),
        tools_version=cache(partial(_files_digest, folder)),
        notes=tuple(decoder.notes.values()),
    )


def _declared_columns(path: Path) -> tuple[list[str], list[str]]:
    metadata = read_json(path)
    found = metadata if isinstance(metadata, dict) else {}
    inputs, outputs = found.get("input_columns") or [], found.get("output_columns")
    for names in (inputs, outputs or None):
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            fix = 'Write "output_columns": ["decision"], and so for inputs.'
            raise SuiteError(f"{path}: the columns are not named. {fix}")
    return inputs, list(outputs or ())


def _unlabelled_columns(folder: Path, table: CaseTable) -> list[str]:
    """What the authors left in the unlabelled file; only its headings can be trusted."""
    columns = [name for name in table.columns if name]
    if not (folder / UNLABELLED).exists():
        return columns
    lines = [line for line in read_text(folder / UNLABELLED).split("\n") if line.strip()][:5]
    kept: list[str] = []
    for line, mark in product(lines, ",;\t"):
        keys = set(map(heading_key, next(csv.reader([line], delimiter=mark))))
        kept = max(kept, [name for name in columns if heading_key(name) in keys], key=len)
    if not kept:
        raise SuiteError(f"{folder / UNLABELLED} has none of the headings of {LABELLED}. Restore the file.")
    return kept


def _tools(folder: Path, table: CaseTable) -> Callable[[Case], ToolRegistry]:
    modules = cache(lambda: FolderModules(_readable_folder(folder, table)))
    specs = _specs(folder / "toolspecs.json")

    def tools(case: Case) -> ToolRegistry:
        manager = _manager(modules())

        def run(name: str, context: Context, arguments: Mapping[str, Any]) -> Any:
            return run_tool_code(partial(manager.process_tool_call, name, arguments))

        # Some of these draw random numbers or read the clock, and nothing marks which.
        declared = [Tool(spec, partial(run, spec.name), volatile=True) for spec in specs]
        return ToolRegistry(declared, context_of(case))

    return tools


def _specs(path: Path) -> Sequence[ToolSpec]:
    entries: Any = read_json(path)
    specs = []
    try:
        for described in [entry["toolSpec"] for entry in entries]:
            name, schema = described["name"], described["inputSchema"]["json"]
            if not isinstance(schema, dict) or schema.get("type", "object") != "object":
                raise SuiteError(f'{path}: the schema of {name} is invalid. Give it "type": "object".')
            specs.append(ToolSpec(name, described.get("description") or name, schema))
    except (KeyError, TypeError) as error:
        fix = "Give a list of toolSpec objects with name and inputSchema.json."
        raise SuiteError(f"{path}: an entry lacks {error}. {fix}") from None
    return specs


def _manager(modules: FolderModules) -> Any:
    path = modules.folder / "tools.py"
    try:
        module = modules.load("tools")
    except SuiteError as error:
        extra = " pandas comes with the extra: pytest-sopbench[amazon]." if "'pandas'" in str(error) else ""
        raise SuiteError(f"{error}{extra}") from None
    classes = list(filter(inspect.isclass, vars(module).values()))
    classes = [found for found in classes if hasattr(found, "process_tool_call")]
    if not classes:
        raise SuiteError(f"{path} has no class with process_tool_call(name, arguments). Add one.")
    try:
        return classes[-1]()
    except Exception as error:
        fix = "Correct it."
        raise SuiteError(f"{path}: {classes[-1].__name__}() raised {error_text(error)}. {fix}") from None


def _files_digest(folder: Path) -> str:
    """Of the files from which the tools get their results."""
    files = [folder / "tools.py", folder / "toolspecs.json", *sorted(folder.glob("*.csv"))]
    return digest("\0".join(map(read_text, files)))


def _readable_folder(folder: Path, table: CaseTable) -> Path:
    """The tools open their files as plain UTF-8 with commas. If one is not, they get a converted copy."""
    files = [folder / "toolspecs.json", *folder.glob("*.csv")]
    plainly = {path.name: read_text(path) for path in files if not _is_plain_utf8(path)}
    headings = next(csv.reader([read_text(folder / LABELLED).partition("\n")[0]]), [])
    if tuple(headings) != table.columns:
        plainly[LABELLED] = _with_commas(table)
    if not plainly:
        return folder
    scratch = tempfile.mkdtemp(prefix="sopbench-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    left_out = shutil.ignore_patterns("cassettes", *plainly)
    copy = shutil.copytree(folder, Path(scratch, folder.name), ignore=left_out)
    for name, text in plainly.items():
        (copy / name).write_bytes(text.encode())
    return copy


def _is_plain_utf8(path: Path) -> bool:
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        return False
    return not text.startswith("\ufeff") and "\0" not in text


def _with_commas(table: CaseTable) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, table.columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows(row.cells for row in table.rows)
    return text.getvalue()
