"""A citation that does not resolve."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from pytest_sopbench.checks.deliverables.contents import as_text
from pytest_sopbench.checks.deliverables.prose import has_phrase, section_key, sections_in, without_code
from pytest_sopbench.checks.risks.work import Work, quoted
from pytest_sopbench.core.clauses import clauses_of, ids_by_name

_FILE = r"[\w./-]{1,200}\.(?:md|txt|csv|tsv|jsonl?|xlsx|pdf|docx?|log|html?)\b"
_SOURCE = re.compile(
    r"[\[(](?:sources?|ref):\s*([^\])\n]{1,300})[\])]|^[ *_-]*sources?:[*_]*[ \t]+(.+)", re.I | re.M
)
_LINK = re.compile(rf"\]\((?!\w+:)([^)\s]{{1,300}})\)|\[({_FILE}(?:#[^\]\n]{{1,200}})?)\](?!\()")
_PLACE = re.compile(
    rf"({_FILE})(?:(?:#L|:|,? (?:lines?|rows?) )(\d{{1,9}})(?:[-–]L?(\d{{1,9}}))?\b|#([^;,\n]+))?"
)
_ADDRESS = re.compile(r"\bhttps?://[^\s<>\"')\]|]+|\b10\.\d{4,9}/[^\s<>\"')\]|]+")
_NOTE = re.compile(
    r"(?<=[^\W\d]\s)\[(\d{1,3})\](?![(:])|(?<=[.,])\[(\d{1,3})\](?![(:])|\[\^([\w-]{1,40})\](?!:)"
)
_CLAUSE = re.compile(
    r"(?:\bclause|\bSOP (?:step|section)|§) ?(\d+(?:\.\d+)*)|\b(?:step|section) (\d+(?:\.\d+)+)", re.I
)


def dead_citation(work: Work) -> Iterator[str]:
    for name, whole in work.produced.items():
        text = without_code(whole)
        for found, cause in _dead(work, name, text):
            if found[0] not in work.given:
                yield f"{quoted(found[0])} in {name}: {cause}"


def _dead(work: Work, name: str, text: str) -> Iterator[tuple[re.Match[str], str]]:
    for found in _distinct(_SOURCE, text):
        yield from (
            (found, cause) for cause in _source_faults(work, name, found[1] or found[2], bool(found[1]))
        )
    for found in _distinct(_LINK, text):
        target = unquote(found[1] or found[2])
        yield from ((found, cause) for cause in _source_faults(work, name, target, False))
    for found in _distinct(_ADDRESS, text):
        if (
            found[0].rstrip(".,;:/*`").partition("#")[0] not in work.given
            and "json-schema.org" not in found[0]
        ):
            yield found, "no input gives this address"
    for found in _distinct(_NOTE, text):
        label = re.escape(found[1] or found[2] or found[3])
        if not re.search(rf"^[ \t*-]*(\[\^?{label}\]|{label}[.)] )", text, re.MULTILINE):
            yield found, "there is no such note"
    for found in _distinct(_CLAUSE, text):
        number = found[1] or found[2]
        stands = re.compile(rf"(?<![\d.]){re.escape(number)}(?!\d)")
        is_own = re.search(rf"^[#* ]*(?:(?:step|section) )?{re.escape(number)}\b", text, re.I | re.M)
        if not (stands.search(work.given) or is_own or number in ids_by_name(clauses_of(work.sop))):
            yield found, "there is no such clause"


def _distinct(pattern: re.Pattern[str], text: str) -> list[re.Match[str]]:
    return list({found[0]: found for found in pattern.finditer(text)}.values())


def _source_faults(work: Work, citing: str, cited: str, must_be_named: bool) -> Iterator[str]:
    places = list(_PLACE.finditer(_ADDRESS.sub("", cited)))
    for place in places:
        yield from _place_faults(work, citing, place)
    if must_be_named and not places and not _ADDRESS.search(cited):
        known = "\n".join(
            [work.given, *work.data, "SOP procedure request input user tool clause step section"]
        )
        words = re.findall(r"[\w-]{3,}", cited)
        codes = [word for word in words if re.search(r"\d", word)]
        if not (all if codes else any)(has_phrase(known, word) for word in codes or words or [cited]):
            yield "no input has this name"


def _place_faults(work: Work, citing: str, place: re.Match[str]) -> Iterator[str]:
    files = {**work.workspace.files, **work.workspace.inputs} if work.workspace else {}
    path = posixpath.normpath(place[1])
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(citing), path))
    texts = [as_text(files[name]) for name in files if name in (path, beside) or name.endswith(f"/{path}")]
    if not texts:
        if path.lower() != "sop.md" and not has_phrase(work.given, path):
            yield "there is no such file"
    elif place[2]:
        lines = [int(number) for number in place.group(2, 3) if number]
        if min(lines) < 1 or max(lines) > max(len(text.splitlines()) for text in texts):
            yield f"{path} has no such line"
    elif place[4] and not any(_has_part(text, place[4].strip(" .`*")) for text in texts):
        yield f"{path} has no such section"


def _has_part(text: str, part: str) -> bool:
    """A heading of a document, or what a row or a sheet is called."""
    sections = sections_in(text)
    return section_key(re.sub(r"^[\d.]+-", "", part)) in sections if sections else has_phrase(text, part)
