"""The clauses of a procedure: its numbered steps and its headings."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_NUMBERED = re.compile(
    r"[*_]*(?:(?:step|section)\s+(\d+(?:\.\d+)*)|(\d+(?:\.\d+)+|\d+(?=[.)])))([.):]?)[*_]*(\s+|$)", re.I
)
_NUMBERED_HEADING = re.compile(r"[*_]*(\d{1,2})\s+(?=[A-Z])")
_STEP_TABLE = re.compile(r"\|[\s*_]*step(\s*(no\.?|number|#))?[\s*_]*\|", re.I)
_STEP_ROW = re.compile(r"\|[\s*_]*(?:step\s+)?(\d+(?:\.\d+)*)[.)]?[\s*_]*\|", re.I)
_ENDS_A_STEP = re.compile(r"([.:;!?。]|[;,] (and|or))[*_`\"')”]{0,5}$")
_WANTS_A_NUMBER = re.compile(
    r"\b((to|in|see|from|at|of|per|under) (step|section|clause)|than|exceeds)$", re.I
)


@dataclass(frozen=True)
class Clause:
    """One part of a procedure. Its ``id`` is a number or a heading's words, after ``NAME:`` if nested."""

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
    taken: set[str] = set()
    for line, rank, name, numbered, words in _starts(lines):
        above = [entry for entry in above if entry[0] < rank]
        parent = above[-1][1] if above else None
        clause_id = _unique(prefix, name, numbered, parent, taken)
        taken.add(clause_id)
        clauses.append(Clause(clause_id, words, line, len(lines), parent, numbered, procedure))
        above.append((rank, clause_id))
    ends = [clause.first_line - 1 for clause in clauses[1:]] + [len(lines)]
    return [replace(clause, last_line=end) for clause, end in zip(clauses, ends, strict=False)]


def _starts(lines: list[str]) -> Iterator[tuple[int, tuple[int, int, int], str, bool, str]]:
    """Each clause's line, its rank (a lower one contains a higher), name, kind and first words."""
    fenced = in_step_table = False
    before = ""
    expected = {"0", "1", "1.0", "1.1"}
    for number, line in enumerate(lines, 1):
        words = line.strip()
        fenced ^= words.startswith(("```", "~~~"))
        in_step_table = words.startswith("|") and (in_step_table or bool(_STEP_TABLE.match(words)))
        heading = None if fenced else _HEADING.match(words)
        name = None
        if heading:
            words = heading[2].strip(" #")
            name = _heading_number(words, expected)
            yield number, (len(heading[1]), 0, 0), name or words.strip("*_: "), name is not None, words
        elif not fenced:
            row = _STEP_ROW.match(words) if in_step_table else None
            if name := row[1] if row else _step_number(words, before, expected):
                yield number, (7, name.count("."), len(line) - len(line.lstrip())), name, True, words
        if name:
            expected.discard(name)
            expected |= _successors(name) | {"1"}
        before = "" if heading or words.startswith(("|", "```", "~~~")) else words


def _heading_number(words: str, expected: set[str]) -> str | None:
    if step := _NUMBERED.match(words):
        return step[1] or step[2]
    bare = _NUMBERED_HEADING.match(words)
    return bare[1] if bare and bare[1] in expected else None


def _step_number(words: str, before: str, expected: set[str]) -> str | None:
    """The line's number, unless it is a quantity or a reference with which a line of prose begins."""
    step = _NUMBERED.match(words)
    if step is None or _WANTS_A_NUMBER.search(before):
        return None
    name, after = step[1] or step[2], "" if step[3] else words[step.end() :].partition(" ")[0]
    reads_on = after.islower()
    if after.startswith(tuple("°%‰×±€$£")) or (reads_on and name.endswith(".0")):
        return None
    is_wrapped = len(before) >= 40 and not _ENDS_A_STEP.search(before)
    if name in expected:
        return None if reads_on and is_wrapped else name
    return None if reads_on or is_wrapped else name


def _successors(name: str) -> set[str]:
    """The numbers that may come next: after 2.4, they are 2.4.1, 2.5, 3, 3.0, 3.1 and the like."""
    parts = name.split(".")
    later = [".".join([*parts[:n], str(int(part[:9]) + 1)]) for n, part in enumerate(parts)]
    return {f"{name}.1", f"{name.removesuffix('.0')}.1"} | {
        each + tail for each in later for tail in ("", ".0", ".1")
    }


def _unique(prefix: str, name: str, numbered: bool, parent: str | None, taken: set[str]) -> str:
    """A list that counts from 1 under step 3 gives 3.1; under a plain heading, the heading leads a repeat."""
    parent_name = (parent or "").removeprefix(prefix)
    under_a_step = numbered and "." not in name and re.fullmatch(r"[\d.]+", parent_name)
    clause_id = f"{parent}.{name}" if under_a_step or (prefix + name in taken and parent) else prefix + name
    repeats = (f"{clause_id} ({count})" for count in range(2, len(taken) + 3))
    return next(each for each in (clause_id, *repeats) if each not in taken)
