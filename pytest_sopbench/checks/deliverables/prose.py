"""The sections and phrases of a text in Markdown."""

import re

_FENCED = re.compile(r"^ {0,3}(```|~~~).*?^ {0,3}\1", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ {0,3}(#{1,6})[ \t]+(.+)$|^(\S.*)\n(=|-)\4{2,}[ \t]*$", re.MULTILINE)
# Not a year or a quantity, as in "2024 results" and "30 day plan".
_LIST_NUMBER = r"^\W*(?:\d{1,3}(?:\.\d+)*[.)]|\d{1,3}(?:\.\d+)+|\d)\s+(?=\S)"


def without_code(markdown: str) -> str:
    return _FENCED.sub("", markdown)


def sections_in(markdown: str) -> dict[str, str]:
    """The text under each heading, with that of its subsections, by ``section_key``."""
    text = markdown.replace("\r\n", "\n")
    shown = _FENCED.sub(lambda code: " " * len(code[0]), text)
    headings = [
        (len(found[1]) if found[1] else "=-".index(found[4]) + 1, found) for found in _HEADING.finditer(shown)
    ]
    sections = {}
    for index, (depth, found) in enumerate(headings):
        later = map(headings.__getitem__, range(index + 1, len(headings)))
        ends = (other.start() for other_depth, other in later if other_depth <= depth)
        sections[section_key(found[2] or found[3])] = text[found.end() : next(ends, None)].strip()
    return sections


def has_text(section: str) -> bool:
    """More than subheadings."""
    return bool(_FENCED.search(section) or _HEADING.sub("", section).strip())


def section_key(title: str) -> str:
    """The form in which "2. **Next steps:**" and ``next-steps`` are equal."""
    return re.sub(r"[\W_]+", "", re.sub(_LIST_NUMBER, "", title)).casefold()


def has_phrase(text: str, phrase: str, whole_number: bool = False) -> bool:
    """Whether the phrase stands in the text as whole words, whatever its case, spacing and emphasis."""
    spelled = (re.sub("['’]", "['’]", re.escape(word)).replace("_", r"\\?_") for word in phrase.split())
    words = r"[*_`]{0,3}\s+[*_`]{0,3}".join(spelled)
    start = r"(?<![A-Za-z0-9])" if re.match(r"[A-Za-z0-9]", phrase) else ""
    end = r"(?![A-Za-z0-9])" if re.search(r"[A-Za-z0-9]$", phrase) else ""
    if whole_number and phrase[-1:].isdigit():
        # In a CSV file a comma after a bare number only ends its cell.
        end += r"(?!\.\d*[1-9])" + (r"(?!,\d{3}\b)" if re.search(r"[$€£¥,][\d,]*$", phrase) else "")
    return re.search(start + words + end, text, re.IGNORECASE) is not None
