"""Answers given in XML tags, or in the boxes of LaTeX."""

import re
from collections.abc import Iterator

from pytest_sopbench.answers.names import Label, Names
from pytest_sopbench.answers.statements import CUT_OFF, Statement, is_asserted

_ATTRIBUTES = r"(?P<attributes>\s++[\w:-]{1,50}+\s*+=(?:[^<>/]|/(?!>)){0,500}+)?"
_VALUE_ATTRIBUTE = re.compile(r"""\svalue\s*=\s*(["'])(.*?)\1""", re.IGNORECASE)
_NAMED_BY_ATTRIBUTE = re.compile(r"""<(\w{1,30}+) name=["']([^"'<>]{1,200}+)["']>([^<]*+)</\1>""")
_CHILD = re.compile(r"\s*+<(\w{1,50}+)>([^<]*+)</\1>\s*+")
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,10}|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")
_FENCED = re.compile(r"```[\w-]*+\n(.*)```", re.DOTALL)
_CALLED_A_TAG = re.compile(r"[`\"'*]{0,3} (?:xml )?(?:tags?|format|elements?|block)\b", re.IGNORECASE)
_CONDITION = re.compile(
    r"[`* ,(]{1,5}+(?:(?:only )?(?:if|when|once)|provided|assuming|(?:would be|is|was) (?:wrong|incorrect))\b"
)
_BOX = re.compile(
    r"(?:(?:\$\$?|\\[(\[])\s{0,9}+)?\\boxed\{((?:[^{}]|\{[^{}]{0,200}+\}){0,200}+)\}"
    r"(?:\.?\s{0,9}+(?:\$\$?|\\[)\]]))?\.?"
)
_TYPEFACE = re.compile(r"\\(?:text|math)\w*+\{([^{}]*+)\}|\{(,)\}")
_LINE_END = re.compile(r"[ \t]*+(?:\n|\Z)")


def tag_statements(text: str, names: Names) -> Iterator[Statement]:
    """Yield what the tags of a reply say. An end tag closes the nearest start tag of its name."""
    pattern = rf"< ?(?P<end>/?) ?(?:\w{{1,20}}+:)?(?P<name>{names.pattern}){_ATTRIBUTES}\s*+(?P<empty>/?)>"
    opened: dict[Label, list[re.Match[str]]] = {}
    for tag in re.finditer(pattern, text, re.IGNORECASE):
        label = names.find(tag["name"])
        if not label:
            continue
        if tag["empty"]:
            yield from _element(text, label, tag, tag)
        elif not tag["end"]:
            opened[label] = [*opened.get(label, [])[-1:], tag]
        elif label in opened:
            yield from _element(text, label, opened.pop(label)[-1], tag)
    for label, tags in opened.items():
        yield from _unclosed(text, label, tags[0], tags[-1])
    for tag in _NAMED_BY_ATTRIBUTE.finditer(text):
        if tag[1] != "parameter" and (label := names.find(tag[2])) and is_asserted(text, tag.start()):
            yield Statement(tag.start(), tag.end(), label, _content(tag[3]), "tag", label.weak)


def box_statements(text: str, names: Names) -> Iterator[Statement]:
    """Yield what the boxes of a reply say. A box has no name, so it serves only where there is one output."""
    for box in _BOX.finditer(text) if len(names.outputs) == 1 else ():
        if is_asserted(text, box.start()):
            yield Statement(box.start(), box.end(), Label("box", names.outputs[0]), unboxed(box[0]), "box")


def unboxed(value: str) -> str:
    """Return what a value holds if it is one box, or else the value."""
    box = _BOX.fullmatch(value)
    return _TYPEFACE.sub(r"\1\2", box[1]).strip() if box else value


def unfenced(text: str) -> str:
    """Return the text without the code fence and the space round it."""
    text = text.strip()
    fenced = _FENCED.fullmatch(text)
    return fenced[1].strip() if fenced else text


def _element(text: str, label: Label, opening: re.Match[str], closing: re.Match[str]) -> Iterator[Statement]:
    value = _content(text[opening.end() : closing.start()])
    if value == "" and (attribute := _VALUE_ATTRIBUTE.search(opening["attributes"] or "")):
        value = _content(attribute[2])
    mention = value in ("", "...", "…") and text[closing.end() : closing.end() + 1] in ("`", ".")
    if mention or _CALLED_A_TAG.match(text, closing.end()) or _CONDITION.match(text, closing.end()):
        return
    if is_asserted(text, opening.start()):
        yield Statement(opening.start(), closing.end(), label, value, "tag", label.weak)


def _unclosed(text: str, label: Label, before: re.Match[str], last: re.Match[str]) -> Iterator[Statement]:
    between = text[before.end() : last.start()]
    if between and between == between.strip() and "\n" not in between and _LINE_END.match(text, last.end()):
        # The slash of the end tag was forgotten.
        yield from _element(text, label, before, last)
        return
    mention = _CALLED_A_TAG.match(text, last.end()) or (
        last.start() and text[last.start() - 1] != "\n" and text[last.end() : last.end() + 1] in tuple("` .,")
    )
    if not mention and not label.weak:
        yield Statement(last.start(), last.end(), label, CUT_OFF, "tag")


def _content(inner: str) -> object:
    inner = unfenced(inner)
    if inner.startswith("<![CDATA[") and inner.endswith("]]>"):
        return inner[len("<![CDATA[") : -len("]]>")].strip()
    children: list[re.Match[str]] = []
    while child := _CHILD.match(inner, children[-1].end() if children else 0):
        children.append(child)
    if not children or children[-1].end() < len(inner):
        return _decoded(inner)
    tags, values = [child[1] for child in children], [_decoded(child[2].strip()) for child in children]
    if len(tags) == 1 and tags[0] in ("b", "strong", "em", "code", "value", "label"):
        return values[0]
    if len(set(tags)) == 1:
        return values
    return dict(zip(tags, values, strict=True)) if len(set(tags)) == len(tags) else inner


def _decoded(text: str) -> str:
    if "&" not in text:
        return text
    from html import unescape

    # Only whole entities: left to itself, unescape reads the "&not" of "a&notes".
    return _ENTITY.sub(lambda entity: unescape(entity[0]), text)
