"""The sections and phrases of a text in Markdown."""

import re

_FENCED = re.compile(r"^ {0,3}(```|~~~).*?^ {0,3}\1", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}(#{1,6})[ \t]+(.+)$|^(\S.*)\n(=|-)\4{2,}[ \t]*$", re.MULTILINE)


def without_code(markdown: str) -> str:
    return _FENCED.sub("", markdown)


def sections_in(markdown: str) -> dict[str, str]:
    """The text under each heading, with that of its subsections, by ``section_key``."""
    shown = _FENCED.sub("(code)", markdown.replace("\r\n", "\n"))
    headings = [
        (len(found[1]) if found[1] else "=-".index(found[4]) + 1, found) for found in _HEADING.finditer(shown)
    ]
    sections = {}
    for index, (depth, found) in enumerate(headings):
        later = map(headings.__getitem__, range(index + 1, len(headings)))
        ends = (other.start() for other_depth, other in later if other_depth <= depth)
        sections[section_key(found[2] or found[3])] = shown[found.end() : next(ends, None)].strip()
    return sections


def section_key(title: str) -> str:
    """The form in which "2. **Next steps:**" and ``next-steps`` are equal."""
    return re.sub(r"[\W_]+", "", re.sub(r"^\W*\d+(\.\d+)*[.)]?\s+(?=\S)", "", title)).casefold()


def has_phrase(text: str, phrase: str) -> bool:
    """Whether the phrase stands in the text as whole words, whatever its case, spacing and emphasis."""
    spelled = (re.sub("['’]", "['’]", re.escape(word)).replace("_", r"\\?_") for word in phrase.split())
    words = r"[*_`]{0,3}\s+[*_`]{0,3}".join(spelled)
    start = r"(?<![A-Za-z0-9])" if re.match(r"[A-Za-z0-9]", phrase) else ""
    end = r"(?![A-Za-z0-9])" if re.search(r"[A-Za-z0-9]$", phrase) else ""
    return re.search(start + words + end, text, re.IGNORECASE) is not None
