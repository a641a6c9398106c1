"""Which columns of a case file name a case, tell the agent of it, and answer it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.files.table import CaseTable

_ID = {"id", "no", "nr", "number", "ref", "reference", "key", "case", "ticket", "#"}
_ANSWER = {
    *("expected", "correct", "gold", "label", "answer", "output", "final", "ground", "truth"),
    *("decision", "outcome", "verdict", "result", "resolution", "disposition", "action"),
}
_REMARK = {
    *("note", "notes", "comment", "comments", "remark", "remarks", "why", "reason", "rationale"),
    *("explanation", "justification", "reviewer", "reviewed", "checked", "author"),
}
_MOST_AFTER_AN_ANSWER = 2


@dataclass(frozen=True)
class Roles:
    """What ``suite.toml`` is to say of the columns, and the columns that it leaves out."""

    id: str | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    others: tuple[str, ...]


def roles_of(table: CaseTable, id_column: str | None, inputs: Sequence[str], outputs: Sequence[str]) -> Roles:
    """Keep what is given and guess the rest. A guessed heading such as "Order ID" becomes ``order_id``."""
    given = {id_column, *inputs, *outputs}
    filled = [name for name in table.columns if name and any(_cells(table, name))]
    id_column = id_column or next((name for name in filled if _is_id(table, name, outputs)), None)
    outputs = outputs or _outputs([name for name in filled if name != id_column and name not in inputs])
    _refuse_unlabelled(table, outputs)
    first = min(map(table.columns.index, outputs))
    # A remark that follows the answer is likely to explain it.
    remarks = [name for name in table.columns[first:] if _words(name) & _REMARK]
    inputs = inputs or [name for name in filled if name not in outputs and name not in remarks]
    if both := [name for name in outputs if name in inputs or name == id_column]:
        raise SuiteError(f"{both[0]!r} cannot be an output and also an input or the id. Name it only once.")
    if not inputs:
        raise SuiteError("no column is left to tell the agent of a case. Add one, or name it with --inputs.")

    def spelled(*names: str) -> tuple[str, ...]:
        return tuple(name if name in given else _plain_name(name, table) for name in names)

    others = (name for name in filled if name not in (id_column, *inputs, *outputs))
    return Roles(id_column and spelled(id_column)[0], spelled(*inputs), spelled(*outputs), spelled(*others))


def _cells(table: CaseTable, name: str) -> list[str]:
    return ["" if row.cells[name] is None else str(row.cells[name]) for row in table.rows]


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def _is_id(table: CaseTable, name: str, outputs: Sequence[str]) -> bool:
    cells = _cells(table, name)
    is_code = name == table.columns[0] and all(
        re.fullmatch(r"[A-Za-z]+[-_ ]?\d[\w-]*", cell) for cell in cells
    )
    looks_so = is_code or bool(_words(name) & _ID)
    return looks_so and name not in outputs and all(cells) and len(set(cells)) == len(cells)


def _outputs(names: list[str]) -> list[str]:
    """The columns named like an answer, and those that follow the last of them at the end of the row."""
    while len(names) > 1 and _words(names[-1]) & _REMARK:
        names = names[:-1]
    certain = [name for name in names if _words(name) and _words(name) <= _ANSWER]
    tail = names[max(len(names) - _MOST_AFTER_AN_ANSWER - 1, 1) :]
    starts = [name for name in tail if name in certain] or [name for name in tail if _words(name) & _ANSWER]
    if not starts:
        return certain or names[-1:]
    start = names.index(starts[0])
    while start > 1 and _words(names[start - 1]) & _words(starts[0]) & _ANSWER:
        start -= 1
    ending = [name for name in names[start:] if name == starts[0] or not _words(name) & _REMARK]
    return list(dict.fromkeys([*certain, *ending]))


def _refuse_unlabelled(table: CaseTable, outputs: Sequence[str]) -> None:
    if not outputs:
        raise SuiteError("no column is left for the right answer. Add one, and name it with --outputs.")
    unlabelled = [name for name in table.columns if name and not any(_cells(table, name))]
    for name in unlabelled:
        if name in outputs or (_words(name) and _words(name) <= _ANSWER):
            raise SuiteError(f"the column {name!r} is empty. Fill in the right answers, or delete it.")


def _plain_name(heading: str, table: CaseTable) -> str:
    name = re.sub(r"[\s_-]+", "_", heading.strip()).lower()
    alike = [other for other in table.columns if heading_key(other) == heading_key(name)]
    return name if alike == [heading] and re.fullmatch(r"\w+", name) else heading
