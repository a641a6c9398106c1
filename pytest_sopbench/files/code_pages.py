"""Text that is not Unicode, as Excel and Notepad save it on older or default settings."""

import re

_ACCENTED = "[À-ÖØ-öø-ÿ]"
_LETTER = "[A-Za-zÀ-ÖØ-öø-ÿ]"
# What other alphabets turn into when they are read as Western European.
_GARBLED = re.compile(
    "|".join(
        (
            f"\ufffd|[ƒˆ˜]|[‚„]{{2}}|{_ACCENTED}{{4}}",
            f"(?<!{_LETTER})[^\x00-¿Þþ×÷Ā-\uffff]{_ACCENTED}+(?!{_LETTER})",  # a word of accents alone
            f"{_LETTER}[¡-¬¯-³¶¸-¿†‡‰‹›‚„]{_LETTER}",  # a sign inside a word
            f"{_ACCENTED}[¡-¬¯-³µ-¹¼-¿]|[£¥¦¨¯³¸¹¼¾]{_ACCENTED}",
            "[à-öø-ÿ][A-Z]|[a-z](?<!Mc)[À-ÖØ-ÞŠŽŒŸ]|[A-Z][ŠŽŒŸ][a-z]|[A-Za-z]Õ[st]\\b",  # a stray capital
        )
    )
)
_UNUSUAL_ON_A_MAC = re.compile("[^\x00-\x7f\u00a0à-öø-üßÄÅÇÉÑÖØÜ‘’“”–—€£°]")
_UTF8_CHARACTER = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|\xef\xbb\xbf")


def legacy_text(data: bytes) -> str | None:
    """Return Western European text from Windows or an older Mac, or None if it reads as neither.

    Other code pages cannot be told apart by the few names in a case file, and a guess would garble them.
    """
    if _UTF8_CHARACTER.search(data):
        return None
    text = data.decode("cp1252", "replace")
    if not _GARBLED.search(text):
        return text
    text = data.decode("mac_roman")
    return None if _GARBLED.search(text) or _UNUSUAL_ON_A_MAC.search(text) else text
