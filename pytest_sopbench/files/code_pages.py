"""Text that is not Unicode, as Excel and Notepad save it on older or default settings."""

import re

_LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"
_SIGN = "[¡-¬¯-³µ¶¸-¿×÷ƒ†‡ˆ‰˜‹›‚„]"
# What other alphabets turn into when read as Western European, and what that language area does not write.
_GARBLED = re.compile(
    "[À-ÿ]{4}|[^\x00-\x7f\u00a0–—…•·]{5}|(?<![A-Za-z])[À-ÖØ-öø-ÿ]{3}(?![A-Za-z])"
    f"|{_LETTER}{_SIGN}{_LETTER}|[À-ÿ][¡-¬¯-³µ-º¼-¿]|[£¥¦¨¯³¸¹¼¾][À-ÿ]|£[a-z]{{2}}|[ƒˆ˜]|[‚„]{{2}}"
    "|[a-z][À-ÖØ-ÞŠŽŒŸ]|[A-Z][ŠŽŒŸ][a-z]|[A-Za-z]Õ[st]\\b"
    "|[^\x00-\x7f\u00a0À-ÿŠŽŒŸšžœ‘’“”–—…•€™¡-¿×÷ƒ†‡ˆ‰˜‹›‚„]"
)
_UTF8_CHARACTER = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xef\xbb\xbf")


def legacy_text(data: bytes) -> str | None:
    """Return Western European text from Windows or an older Mac, or None if it reads as neither.

    Other code pages cannot be told apart by the few names in a case file, and a guess would garble them.
    """
    if _UTF8_CHARACTER.search(data):
        return None
    for encoding in ("cp1252", "mac_roman"):
        text = data.decode(encoding, "replace")
        if not _GARBLED.search(text):
            return text
    return None
