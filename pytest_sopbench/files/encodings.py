"""The encoding of a file that is not UTF-8."""

import re

import chardet

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_ACCENTED = "[À-ÖØ-öø-ÿ]"
_LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"
# What other alphabets turn into when they are read as Western European.
_GARBLED = re.compile(
    f"\ufffd|[ƒˆ˜]|[‚„]{{2}}|{_ACCENTED}{{4}}"
    f"|(?<!{_LETTER})[^\x00-¿Þþ×÷Ā-\uffff]{_ACCENTED}+(?!{_LETTER})"  # a word of accents alone
    f"|{_LETTER}[¡-¬¯-³¶¸-¿†‡‰‹›‚„]{_LETTER}"  # a sign inside a word
    f"|{_ACCENTED}[¡-¬¯-³µ-¹¼-¿]|[£¥¦¨¯³¸¹¼¾]{_ACCENTED}"
    "|[à-öø-ÿ][A-Z]|[a-z](?<!Mc)[À-ÖØ-ÞŠŽŒŸ]|[A-Z][ŠŽŒŸ][a-z]|[A-Za-z]Õ[st]\\b"  # a stray capital
)
_UNUSUAL_ON_A_MAC = re.compile("[^\x00-\x7f\u00a0à-öø-üßÄÅÇÉÑÖØÜ‘’“”–—€£°]")
_UTF8_CHARACTER = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xef\xbb\xbf")


def detect_encoding(data: bytes) -> str:
    """Return the likeliest codec. The data need not be valid in it."""
    candidates = [*_code_pages(data), *_UNICODE]
    found = chardet.detect(
        data, max_bytes=len(data), compat_names=False, include_encodings=candidates, no_match_encoding=None
    )
    return found["encoding"] or candidates[0]


def _code_pages(data: bytes) -> list[str]:
    """Recordings hold the text that release 0.1.0 read, so its choice of a code page stands.

    A few accented letters are too little for chardet: it may read "Škoda" from Windows as "äkoda".
    """
    if _UTF8_CHARACTER.search(data):
        return []
    if not _GARBLED.search(data.decode("cp1252", "replace")):
        return ["cp1252"]
    text = data.decode("mac-roman")
    if _GARBLED.search(text) or _UNUSUAL_ON_A_MAC.search(text):
        return ["cp1252", "mac-roman"]
    return ["mac-roman"]
