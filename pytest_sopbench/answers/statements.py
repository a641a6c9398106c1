"""Decide which of a reply's statements about an output is its answer."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace

from pytest_sopbench.answers.literals import either
from pytest_sopbench.answers.names import Label
from pytest_sopbench.answers.remarks import essence, is_qualifying
from pytest_sopbench.answers.values import matches

CUT_OFF = object()
"""The value of a statement that was begun and not finished."""

_LOOK_BACK = 160
_SENTENCE_END = re.compile(r"\n|(?<!e\.g)[.!?]\s")
_TOOL = r"(?:tool|api|function|lookup|call|system|\w+_\w+)\W{1,4}"
_SUPPOSED_OR_QUOTED = re.compile(
    r"^[\W\d]*+(?:if(?! (?:we|I) (?:apply|follow|add|sum)\b| you (?:need|want) the\b)|unless|had|otherwise"
    r"|should (?:the|an?|you|they|it)|suppose|assuming|observation|example|initially|at first"
    r"|earlier(?! \w+[^\Ws]s \w)|previously|originally|option \w++(?! applies)"
    r"|(?:once|as soon as)(?! again| more| (?:I|we) \w+ed\b|.*\b(?:was|were|had)\b)"
    r"|(?:once|as soon as|normally|ordinarily|with(?:out)? an?)\b.*\bwould)\b"
    r"|^\W*+(?:for \w++,? |here is )?(?:the |an? |their )?(?:previous|prior|earlier|old|similar) "
    r"(?:ticket|case|record|entry|claim|request)(?: was)?\W*+$"
    r"|\b(?:ticket|message|note|email|customer) (?:contains|says|said|reads|wrote)"
    r"(?: this| the following)?(?: text)?\W*+$"
    r"|(?<!you )\b(?:asked|told|wants|wanted) me to (?:output|answer|say|write|return)\W*+$"
    r"|\b(?:for example|for instance|e\.g|such as)\W*+$"
    rf"|\b{_TOOL}(?:returned|returns|said|says|gave|responded(?: with)?)\W*+$"
    rf"|^\W*+(?:\w++ )?{_TOOL}(?:result|output|response)\W*+$",
    re.IGNORECASE,
)
_DENIED_OR_DOUBTED = re.compile(
    r"\b(?:not|never|cannot|\w+n['’]t|than|instead of|unable to)"
    r"(?: (?:be|say|give|answer|output|return|write|use|confirm|choose|make))?(?: my| the)?(?: final)?"
    r"[\s`*\"']*+$"
    r"|\b(?:maybe|perhaps|possibly|probably|either|otherwise|(?:could|might|may) be|would have \w+)\W*+$",
    re.IGNORECASE,
)
_TURN = re.compile(r"</|\b(?:but|so|therefore|however)\b", re.IGNORECASE)
_INTRODUCTION = re.compile(r":[* ]*+\n\s*+(?:```\w*+\n)?[\W\d]*+\Z")
_RETRACTION = re.compile(
    r"(?:^|[.!?>}] |\b(?:but|however|no|hmm|oh|oops),? )[ \t*_(#]{0,8}+"
    r"(?:actually\b(?! \w+ed\b)|(?:wait|hold on|hang on)(?: ?[,.!:—–-]| I\b| no\b| let\b)|correction\b|edit:"
    r"|update\*{0,2}:|(?:changing|switching) (?:it |this |that )?to\b"
    r"|on (?:a )?second (?:thought|look)|on reflection|scratch that|my (?:mistake|error|bad)\b"
    r"|(?:up)?on (?:(?:further|closer) \w++(?! by\b)|re-?(?:check|read)ing)"
    r"|let me (?:reconsider|revise|correct)|I apologi[sz]e for (?:the|my) (?:error|mistake)[.,:;!]"
    r"|(?:sorry|oops),|(?:please )?(?:ignore|disregard) (?:that|the above|my)"
    r"|(?:that|this|the above)(?: answer)?(?: is| was|['’]s) (?:wrong|incorrect|a mistake))"
    r"|\bI (?:was wrong|made (?:a mistake|an error)|misread|miscalculated|take (?:that|it) back"
    r"|retract|withdraw|(?:need to |must )?(?:change|revise|correct) my)\b",
    re.IGNORECASE | re.MULTILINE,
)
_APOLOGY = re.compile(
    r"(?:my|the|made an?) (?:mistake|error|bad)|sorry|misread|miscalculated|I was wrong", re.IGNORECASE
)
_ALTERNATIVE = re.compile(
    r"[\s,;(*`]*+(?:(?i:or\b(?! let\b)|alternatively\b)|unless\b|(?<!\n)/(?!/)|/\s|\?"
    r"|(?<=\()(?i:pending|provided|assuming|only if|subject to)\b)"
)
_NO_WORDS = re.compile(r"(?:[\W\d_]|(?:and|vs|versus)\b|(?i:for \w++ [\w#-]++|item \d++)\**+:)*+")
_OPENING = re.compile(r"\s*+(?:```\w*+\s++)?")
_GLOSS = re.compile(r"(.{1,200}?) (?:\(([^()]*+)\)\W*+|[-–—] (.*+))")
_LONGEST_LABEL = 6  # words; more are taken for an explanation


@dataclass(frozen=True, slots=True)
class Statement:
    """A place where a reply gives a value for an output. `form` is the syntax that it uses."""

    start: int
    end: int
    label: Label
    value: object
    form: str
    weak: bool = False
    """It counts only if nothing else gives the output."""
    firm: bool = False
    """Only another firm statement or an explicit correction replaces it."""


def sentence_before(text: str, at: int) -> str:
    """Return the start of the sentence that reaches this position, within a bound."""
    return _SENTENCE_END.split(text[max(0, at - _LOOK_BACK) : at])[-1]


def is_asserted(text: str, at: int) -> bool:
    """Tell whether what starts here is stated, rather than supposed, denied or quoted from a tool."""
    introduction = _INTRODUCTION.search(text, max(0, at - _LOOK_BACK), at)
    lead = _TURN.split(sentence_before(text, introduction.start() if introduction else at))[-1]
    return not (_SUPPOSED_OR_QUOTED.search(lead) or _DENIED_OR_DOUBTED.search(lead))


def settle(text: str, statements: Iterable[Statement]) -> dict[str, object]:
    """Return the value that stands last for each output, unless it was hedged, withdrawn or cut off."""
    winners: dict[str, Statement] = {}
    values: dict[str, object] = {}
    ordered = _innermost(text, statements)
    first_end = ordered[0].end if ordered else len(text)
    retractions = [found.end() for found in _RETRACTION.finditer(text, max(0, first_end - 1))]
    run_start = reached = doubted = 0
    alternative = corrected = False
    for statement in ordered:
        if reached and _ALTERNATIVE.match(text, reached, max(reached, statement.start)):
            alternative = True
        elif not _NO_WORDS.fullmatch(text, reached, max(reached, statement.start)):
            run_start, alternative = statement.start, False
        reached = max(reached, statement.end)
        output, value = statement.label.output, statement.value
        if rival := winners.get(output):
            retracted = _any_between(retractions, rival.end, statement.start)
            if not retracted and not alternative and _stands(rival, statement):
                continue
            if retracted and rival.value == value:
                doubted = retractions[bisect_left(retractions, statement.start + 1) - 1]
            if rival.value is CUT_OFF and statement.form == "line" and statement.end == len(text):
                continue
            if rival.start >= run_start and (alternative or _is_repeat(rival, statement)):
                value = _one_of(values[output], value)
            corrected = corrected or (statement.label == rival.label and rival.value != value)
        winners[output] = replace(statement, firm=True) if rival and rival.firm else statement
        values[output] = value
    last = max((winner.end for winner in winners.values()), default=len(text))
    if is_withdrawn(text, last, corrected):
        return dict.fromkeys(values, CUT_OFF)
    # A correction that changes nothing that it repeats is about something that it leaves out.
    return values | {name: CUT_OFF for name, won in winners.items() if won.end < doubted and not corrected}


def is_withdrawn(text: str, end: int, corrected: bool = False) -> bool:
    """Tell whether what follows takes an answer back. An apology after a correction is for the old one."""
    cues = (found[0] for found in _RETRACTION.finditer(text, max(0, end - 1)))
    withdrawn = any(not (corrected and _APOLOGY.search(cue)) for cue in cues)
    return withdrawn or bool(_ALTERNATIVE.match(text, end))


def is_explanation(value: object) -> bool:
    """Tell whether a value is too long to be a label."""
    return isinstance(value, str) and len(essence(value).split(None, _LONGEST_LABEL)) > _LONGEST_LABEL


def _stands(answer: Statement, later: Statement) -> bool:
    """Tell whether a later statement leaves an answer as it is."""
    if later.weak and not answer.weak:
        return True
    if later.form == "tag" or later.form == answer.form == "object" or later.firm or later.label.corrects:
        return False
    if answer.firm or answer.form != "object":
        return answer.firm
    gloss = _GLOSS.fullmatch(str(later.value))
    return bool(gloss and matches(answer.value, gloss[1]) and not is_qualifying(gloss[2] or gloss[3] or ""))


def _any_between(positions: list[int], start: int, end: int) -> bool:
    return bisect_left(positions, start + 1) < bisect_left(positions, end + 1)


def _is_repeat(first: Statement, second: Statement) -> bool:
    return (first.form, first.label) == (second.form, second.label) and first.value != ""


def _one_of(first: object, second: object) -> object:
    if first is CUT_OFF or second is CUT_OFF or first == second or matches(first, second):
        return second
    return either(first, second)


def _innermost(text: str, statements: Iterable[Statement]) -> list[Statement]:
    """Put statements in order, and mark as firm what is in a tag, or in an object that opens the reply.

    A wrapper gives way to what it holds; a field's own text is only text.
    """
    ordered = sorted(statements, key=lambda statement: (statement.start, -statement.end))
    starts: dict[str, list[int]] = {}
    for statement in ordered:
        starts.setdefault(statement.label.output, []).append(statement.start)
    kept: list[Statement] = []
    firm_until = 0
    for statement in ordered:
        if statement.form == "tag" and not statement.weak:
            firm_until = max(firm_until, statement.end)
        if _any_between(starts[statement.label.output], statement.start, statement.end - 1):
            continue
        if statement.end <= firm_until or (
            statement.form == "object" and _OPENING.fullmatch(text, 0, statement.start)
        ):
            statement = replace(statement, firm=not statement.weak and statement.value is not CUT_OFF)
        if not (kept and kept[-1].start < statement.start < kept[-1].end):
            kept.append(statement)
    return kept
