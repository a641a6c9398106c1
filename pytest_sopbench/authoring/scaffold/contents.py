"""The files of a new suite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import tomlkit

from pytest_sopbench.authoring.scaffold.columns import Roles, roles_of
from pytest_sopbench.core.clauses import clauses_of
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.files.documents import read_procedure
from pytest_sopbench.files.table import CASE_SUFFIXES, read_table, require_cases
from pytest_sopbench.files.text import Decoder, read_bytes
from pytest_sopbench.loaders.native import FORMAT

SAMPLE_GATE = 0.8
USUAL_GATE = 0.9


@dataclass(frozen=True)
class InitOptions:
    """What the user asked for. ``reading`` may hold ``sheet``, ``decimal``, ``dates`` and ``encoding``."""

    folder: Path
    sop: Path | None = None
    cases: Path | None = None
    id: str | None = None
    inputs: Sequence[str] = ()
    outputs: Sequence[str] = ()
    min_tsr: float | None = None
    reading: dict[str, str] = field(default_factory=dict)


@dataclass
class Contents:
    """The files to write by name, what to say of them, and what the user must still supply."""

    files: dict[str, bytes] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    to_do: list[str] = field(default_factory=list)


def sample(options: InitOptions) -> Contents:
    if options.id or options.inputs or options.outputs or options.reading:
        raise SuiteError("the options that describe a case file need one. Add --cases FILE.")
    folder = files(__package__) / "sample"
    names = ("sop.md", "cases.csv", "tools.py", "reference.py")
    roles = Roles("claim_id", ("claim_id",), ("decision",), ())
    settings = _settings(roles, options.min_tsr or SAMPLE_GATE, {})
    return Contents({"suite.toml": settings} | {name: (folder / name).read_bytes() for name in names})


def round_files(options: InitOptions) -> Contents:
    """A half that is not given is left empty, so that the suite refuses to run until it is filled."""
    contents, keys = Contents(), dict(options.reading)
    decoder = Decoder(keys.get("encoding"))
    _add_procedure(options, contents, decoder)
    if options.cases is None:
        roles = Roles(
            options.id, (*options.inputs,) or ("request",), (*options.outputs,) or ("decision",), ()
        )
        headings = dict.fromkeys(filter(None, (roles.id, *roles.inputs, *roles.outputs)))
        contents.files["cases.csv"] = f"{','.join(headings)}\n".encode()
        contents.to_do.append(f"Add cases to {options.folder / 'cases.csv'}, one to a row.")
    else:
        roles = _read_roles(options, options.cases, contents, decoder)
        keys["cases"] = _add_cases(options.folder, options.cases, contents)
    for note in decoder.notes.values():
        contents.remarks.append(f"{note} Here, give it with --encoding." if "suite.toml" in note else note)
    contents.files = {"suite.toml": _settings(roles, options.min_tsr or USUAL_GATE, keys), **contents.files}
    return contents


def _add_procedure(options: InitOptions, contents: Contents, decoder: Decoder) -> None:
    target = options.folder / "sop.md"
    if options.sop is None:
        if not target.exists():
            contents.files[target.name] = b""
            contents.to_do.append(f"Write the procedure in {target}.")
        return
    text = read_procedure(options.sop, decoder)
    if options.sop.resolve() != target.resolve():
        contents.files[target.name] = text.encode()
    steps = counted(sum(clause.numbered for clause in clauses_of(text)), "numbered step")
    advice = (
        f" Compare {target} with the original." if options.sop.suffix.lower() in (".docx", ".pdf") else ""
    )
    contents.remarks.append(f"Read {steps} from {options.sop}.{advice}")


def _add_cases(folder: Path, source: Path, contents: Contents) -> str:
    if source.resolve().parent == folder.resolve():
        return source.name
    suffix = source.suffix.lower()
    name = f"cases{suffix if suffix in CASE_SUFFIXES else '.csv'}"
    contents.files[name] = read_bytes(source)
    return name


def _read_roles(options: InitOptions, path: Path, contents: Contents, decoder: Decoder) -> Roles:
    named = [*filter(None, [options.id]), *options.inputs, *options.outputs]
    sheet, decimal, dates = map(options.reading.get, ("sheet", "decimal", "dates"))
    try:
        table = read_table(path, named, sheet=sheet, decimal=decimal, dates=dates, decoder=decoder)
    except SuiteError as error:
        flags = [f"--{key}" for key in ("sheet", "decimal", "dates", "encoding") if f"{key} " in str(error)]
        if flags and "suite.toml" in str(error):
            raise SuiteError(f"{error} Here, give that value with {flags[-1]}.") from None
        raise
    require_cases(path, table)
    try:
        roles = roles_of(table, options.id, options.inputs, options.outputs)
    except SuiteError as error:
        raise SuiteError(f"{path}: {error}") from None
    contents.remarks += [f"Read {counted(len(table.rows), 'case')} from {path}.", *_described(options, roles)]
    return roles


def _described(options: InitOptions, roles: Roles) -> Iterator[str]:
    for key, names in (("id", [roles.id or "none"]), ("inputs", roles.inputs), ("outputs", roles.outputs)):
        yield f"  {key:<8} {listed(names, 50)}{'' if getattr(options, key) else '  (guessed)'}"
    if roles.others:
        yield f"  {'hidden':<8} {listed(roles.others, 50)}  (only tools see these, in ctx.data)"
    if not (options.id and options.inputs and options.outputs):
        yield "Correct a wrong guess in suite.toml. The agent is told every input."


def _settings(roles: Roles, gate: float, keys: dict[str, str]) -> bytes:
    entries = (
        ("format", FORMAT, ""),
        *((key, value, "") for key, value in keys.items()),
        ("id", roles.id, "the column that names a case"),
        ("inputs", list(roles.inputs), "all that the agent is told"),
        ("outputs", list(roles.outputs), "the right answer; never reaches the agent or a tool"),
        ("min_tsr", gate, "the run fails if a smaller share of the cases passes"),
    )
    lines = (
        tomlkit.dumps({key: value}).rstrip() + (f"  # {comment}" if comment else "")
        for key, value, comment in entries
        if value is not None
    )
    return "".join(f"{line}\n" for line in lines).encode()
