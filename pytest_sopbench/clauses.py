"""The clauses of a procedure: its numbered steps and its headings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_NUMBERED = re.compile(
    r"[*_]*(?:(?:step|section)\s+(\d+(?:\.\d+)*)|(\d+(?:\.\d+)+|\d+(?=[.)])))[.):]?[*_]*(\s|$)", re.I
)


@dataclass(frozen=True)
class Clause:
    """``id`` is the step's number or the heading's words; in a nested procedure, ``NAME:`` leads it."""

    id: str
    text: str
    first_line: int
    last_line: int
    parent: str | None = None
    numbered: bool = True
    procedure: str | None = None


def clauses_of(sop: str, procedures: Mapping[str, str] | None = None) -> list[Clause]:
    """The clauses of a procedure and of its nested ones, in the order of their text."""
    texts: dict[str | None, str] = {None: sop}
    texts.update((name, text) for name, text in (procedures or {}).items())
    return [clause for name, text in texts.items() for clause in _parse(text, name)]


def _parse(text: str, procedure: str | None) -> list[Clause]:
    lines = text.split("\n")
    prefix = f"{procedure}:" if procedure else ""
    clauses: list[Clause] = []
    above: list[tuple[tuple[int, int, int], str]] = []
    for line, rank, name, numbered, words in _starts(lines):
        above = [entry for entry in above if entry[0] < rank]
        parent = above[-1][1] if above else None
        clause_id = _unique(prefix, name, numbered, parent, {clause.id for clause in clauses})
        clauses.append(Clause(clause_id, words, line, len(lines), parent, numbered, procedure))
        above.append((rank, clause_id))
    ends = [clause.first_line - 1 for clause in clauses[1:]] + [len(lines)]
    return [replace(clause, last_line=end) for clause, end in zip(clauses, ends, strict=False)]


def _starts(lines: list[str]) -> Iterator[tuple[int, tuple[int, int, int], str, bool, str]]:
    """Each clause's line, its rank (a lower one contains a higher), name, kind and first words."""
    fenced = False
    for number, line in enumerate(lines, 1):
        words = line.strip()
        fenced ^= words.startswith(("```", "~~~"))
        heading = None if fenced else _HEADING.match(words)
        words = heading[2].strip(" #") if heading else words
        step = None if fenced else _NUMBERED.match(words)
        name = (step[1] or step[2]) if step else words.strip("*_: ")
        if heading:
            yield number, (len(heading[1]), 0, 0), name, step is not None, words
        elif step:
            yield number, (7, name.count("."), len(line) - len(line.lstrip())), name, True, words


def _unique(prefix: str, name: str, numbered: bool, parent: str | None, taken: set[str]) -> str:
    """A list that counts from 1 under step 3 gives 3.1; under a plain heading, the heading leads a repeat."""
    parent_name = (parent or "").removeprefix(prefix)
    under_a_step = numbered and "." not in name and re.fullmatch(r"[\d.]+", parent_name)
    clause_id = f"{parent}.{name}" if under_a_step or (prefix + name in taken and parent) else prefix + name
    repeats = (f"{clause_id} ({count})" for count in range(2, len(taken) + 3))
    return next(each for each in (clause_id, *repeats) if each not in taken)
