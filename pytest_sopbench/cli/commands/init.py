"""Make a suite: a small working one, or one built round your procedure and your cases."""

import argparse
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_sopbench.authoring.scaffold import InitOptions, Made, make_suite
from pytest_sopbench.cli.arguments import parsed_by
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.formatting import listed, threshold
from pytest_sopbench.core.rates import parse_rate
from pytest_sopbench.files.documents import PROCEDURE_SUFFIXES
from pytest_sopbench.files.table import CASE_SUFFIXES
from pytest_sopbench.files.text import is_code_page
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="where to make the suite")
    files = add("files", type=Path, nargs="+", default=[], metavar="FILE", help="the procedure, the cases")
    # With nargs="*", argparse before Python 3.13 refuses files that follow an option.
    files.required = False
    parser.usage = "%(prog)s DIR [FILE ...] [options]"
    add("--sop", "--procedure", type=Path, metavar="FILE", help="the procedure: .md, .txt, .docx or .pdf")
    add("--cases", type=Path, metavar="FILE", help="the cases: .csv, .tsv, .json, .jsonl or .xlsx")
    add("--id", metavar="COLUMN", help="the column that names a case (default: guessed)")
    for name, meaning in (("inputs", "that the agent is told"), ("outputs", "that hold the right answer")):
        described = f"the columns {meaning}, apart by spaces or commas (default: guessed)"
        add(f"--{name}", nargs="+", action="extend", default=[], metavar="COLUMN", help=described)
    add(
        "--min-tsr", type=_gate, metavar="X", help="the gate, such as 0.9 or 90%% (default: 0.9; sample: 0.8)"
    )
    add("--sheet", metavar="NAME", help="the workbook's sheet, where several could hold the cases")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark, where it is ambiguous")
    add("--dates", choices=("dmy", "mdy"), help="the order of day and month, where it is ambiguous")
    add("--encoding", type=_code_page, metavar="NAME", help="the code page of files that are not Unicode")


def run(args: argparse.Namespace) -> int:
    sop, cases = _files(args)
    keys = ("sheet", "decimal", "dates", "encoding")
    reading = {key: value for key in keys if (value := getattr(args, key))}
    inputs, outputs = _names(args.inputs), _names(args.outputs)
    made = make_suite(InitOptions(args.folder, sop, cases, args.id, inputs, outputs, args.min_tsr, reading))
    print(printable("\n".join(_account(args.folder, made))))
    return 0


@parsed_by
def _gate(text: str) -> float:
    if not (rate := parse_rate(text)):
        raise ValueError("a gate of 0 passes any agent. Give a rate such as 0.9.")
    return rate


@parsed_by
def _code_page(name: str) -> str:
    if not is_code_page(name):
        raise ValueError(f"{name!r} is not a code page. Give one such as cp1250 or shift_jis.")
    return name


def _names(given: Sequence[str]) -> list[str]:
    """A word is split at commas. Among several, one with a space stays whole, as "Amount, net" must."""
    names = []
    for word in given:
        names += [word] if " " in word and len(given) > 1 else word.split(",")
    return list(dict.fromkeys(name.strip() for name in names if name.strip()))


def _files(args: argparse.Namespace) -> tuple[Path | None, Path | None]:
    if args.folder.is_file():
        raise SopError(f"{args.folder} is a file. Name the new folder first: sopbench init DIR FILE...")
    found = {"sop": args.sop, "cases": args.cases}
    for path in args.files:
        suffix = path.suffix.lower()
        if suffix not in (*PROCEDURE_SUFFIXES, *CASE_SUFFIXES, ".xls", ".ods"):
            raise SopError(f"cannot tell what {path} is from its name. Give it with --sop or --cases.")
        role = "sop" if suffix in PROCEDURE_SUFFIXES else "cases"
        if found[role]:
            raise SopError(f"both {found[role]} and {path} could be --{role}. Give --sop FILE --cases FILE.")
        found[role] = path
    return found["sop"], found["cases"]


def _account(folder: Path, made: Made) -> Iterator[str]:
    yield from made.contents.remarks
    yield f"Wrote {', '.join(made.contents.files)} in {folder if folder.parts else 'this folder'}."
    if made.suite and made.suite.min_tsr:
        yield f"The gate: at least {threshold(made.suite.min_tsr)} of the cases must pass."
    yield made.wiring.message
    yield "The suite's .gitattributes folds its recordings in a pull request."
    yield "\nNext:"
    yield from (f"  {step}" for step in made.contents.to_do)
    cases = made.suite.cases if made.suite else ()
    if blank := [case.id for case in cases if all(cell in (None, "") for cell in case.expected.values())]:
        yield f"  Fill in or delete the cases that have no answer: {listed(blank)}."
    if not (folder / "tools.py").exists():
        yield f"  If the procedure looks things up or acts, write those tools in {folder / 'tools.py'}."
    place = shlex.quote(str(folder) if folder.is_absolute() or not folder.parts else f"./{folder.as_posix()}")
    yield f"  sopbench check {place}"
    if (folder / "reference.py").exists():
        yield f"  pytest {place} --sop-agent=reference"
    yield f"  pytest {place} --sop-model=claude-sonnet-4-6"
