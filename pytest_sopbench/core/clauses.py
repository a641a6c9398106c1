"""The clauses of a procedure: its headings, its numbered steps and the bullets outside those steps."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

_KINDS = ("heading", "step", "bullet")
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_NUMBERED = re.compile(
    r"[*_]*(?:(?:step|section)\s+(\d+(?:\.\d+)*)|(\d+(?:\.\d+)+|\d+(?=[.)])))([.):]?)[*_]*(\s+|$)", re.I
)
_NUMBERED_HEADING = re.compile(r"[*_]*(\d{1,2})\s+(?=[A-Z])")
_BULLET = re.compile(r"[-*+•]\s+(?=.*\w)")
_CONTENTS_ENTRY = re.compile(r"\S+\s+[*_]*\[[^]]*\]\(#[^)]*\)[*_]*")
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
    bullet: bool = False
    former_id: str | None = None
    """Its id in release 0.1.0, which suites and recordings may hold. A bullet had none."""


@dataclass(frozen=True)
class _Start:
    """The line on which a clause begins. One of a lower ``rank`` contains one of a higher."""

    line: int
    kind: Literal["heading", "step", "bullet"]
    rank: tuple[int, int, int]
    name: str
    words: str
    numbered: bool = False

    @property
    def is_step(self) -> bool:
        return self.numbered and not _CONTENTS_ENTRY.fullmatch(self.words)


def clauses_of(sop: str, procedures: Mapping[str, str] | None = None) -> list[Clause]:
    """The clauses of a procedure and of its nested ones, in the order of their text."""
    texts: dict[str | None, str] = {None: sop}
    texts.update((name, text) for name, text in (procedures or {}).items())
    return [clause for name, text in texts.items() for clause in _parse(text, name)]


def ids_by_name(clauses: Iterable[Clause]) -> dict[str, str]:
    """Every name by which a suite may mark a clause, with the id of that clause."""
    ids: dict[str, str] = {}
    for clause in clauses:
        ids[clause.id] = clause.id
        ids.setdefault(clause.former_id or clause.id, clause.id)
    return ids


def _parse(text: str, procedure: str | None) -> Iterator[Clause]:
    lines = text.split("\n")
    prefix = f"{procedure}:" if procedure else ""
    parents = _parents(_starts(lines))
    starts = list(parents)
    # Headings choose first, so that no list above one can take its number.
    ids = _ids(sorted(starts, key=lambda start: _KINDS.index(start.kind)), parents, prefix)
    former_ids = _ids([start for start in starts if start.kind != "bullet"], parents, prefix)
    ends = [start.line - 1 for start in starts[1:]] + [len(lines)]
    for start, end in zip(starts, ends, strict=False):
        yield Clause(
            id=ids[start],
            text=start.words,
            first_line=start.line,
            last_line=end,
            parent=ids.get(parents[start]),
            numbered=start.is_step,
            procedure=procedure,
            bullet=start.kind == "bullet",
            former_id=former_ids.get(start),
        )


def _parents(starts: Iterable[_Start]) -> dict[_Start, _Start | None]:
    """Each clause with the one that contains it. A bullet inside a numbered step is part of that step."""
    parents = {}
    above: list[_Start] = []
    for start in starts:
        above = [outer for outer in above if outer.rank < start.rank]
        if start.kind != "bullet" or not any(outer.is_step for outer in above):
            parents[start] = above[-1] if above else None
            above.append(start)
    return parents


def _ids(
    starts: list[_Start], parents: Mapping[_Start, _Start | None], prefix: str
) -> dict[_Start | None, str]:
    """A list that counts from 1 under step 3 gives 3.1; under a plain heading, the heading leads a repeat."""
    ids: dict[_Start | None, str] = {}
    taken: set[str] = set()
    bullets: Counter[str] = Counter()
    for start in starts:
        parent, wanted = ids.get(parents[start], ""), prefix + start.name
        counts_from_one = start.numbered and "." not in start.name
        if start.kind == "bullet":
            bullets[parent] += 1
            wanted = f"{parent or prefix + 'bullet'}.{bullets[parent]}"
        elif (counts_from_one and re.fullmatch(r"[\d.]+", parent.removeprefix(prefix))) or (
            parent and wanted in taken
        ):
            wanted = f"{parent}.{start.name}"
        ids[start], repeat = wanted, 1
        while ids[start] in taken:
            repeat += 1
            ids[start] = f"{wanted} ({repeat})"
        taken.add(ids[start])
    return ids


def _starts(lines: list[str]) -> Iterator[_Start]:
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
            rank = (len(heading[1]), 0, 0)
            yield _Start(number, "heading", rank, name or words.strip("*_: "), words, name is not None)
        elif not fenced:
            indent = len(line) - len(line.lstrip())
            row = _STEP_ROW.match(words) if in_step_table else None
            if name := row[1] if row else _step_number(words, before, expected):
                yield _Start(number, "step", (7, name.count("."), indent), name, words, numbered=True)
            elif _BULLET.match(words) and not _CONTENTS_ENTRY.fullmatch(words):
                yield _Start(number, "bullet", (8, 0, indent), "", words)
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
    numbers = {f"{name}.1", f"{name.removesuffix('.0')}.1"}
    for depth, part in enumerate(parts):
        later = ".".join([*parts[:depth], str(int(part[:9]) + 1)])
        numbers |= {later, f"{later}.0", f"{later}.1"}
    return numbers
