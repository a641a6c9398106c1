"""A file's text, whichever editor or system saved it."""

import codecs
import re
import unicodedata
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError

MAX_FILE_BYTES = 256 * 1024 * 1024
ZIP_START = b"PK\x03\x04"
OLD_OFFICE_START = b"\xd0\xcf\x11\xe0"
"""How a .doc or .xls file starts, and also a newer one that has a password."""

# UTF-32 comes first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_NOT_TEXT = (
    ZIP_START,
    OLD_OFFICE_START,
    b"%PDF-",
    b"\x1f\x8b",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"{\\rtf",
)
_SAVE_AGAIN = 'Save it as UTF-8 text (in Excel: "CSV UTF-8").'


def read_text(path: Path) -> str:
    """Return the text without a byte-order mark, with ``\\n`` for line ends and with accents composed."""
    return decoded(path, read_bytes(path))


def read_prose(path: Path) -> str:
    """Return the text of a procedure, without the invisible space that editors add and remove at will."""
    lines = read_text(path).replace("\u00a0", " ").split("\n")
    return "\n".join(map(str.rstrip, lines)).strip("\n")


def read_bytes(path: Path) -> bytes:
    """Return the file's content, unless it is past the size limit."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise SuiteError(
                f"{path} holds {size >> 20:,} MB, and the limit is {MAX_FILE_BYTES >> 20} MB. Split it."
            )
        if not path.is_file():
            raise SuiteError(f"{path} is not a file. Name a file instead.")
        return path.read_bytes()
    except FileNotFoundError:
        raise SuiteError(f"{path} does not exist. Create it, or correct the name.") from None
    except OSError as error:
        raise SuiteError(
            f"{path} cannot be read: {error.strerror}. Check its permissions, and close it elsewhere."
        ) from None


def decoded(path: Path, data: bytes) -> str:
    """Return what `read_text` would, from content that has been read already."""
    if data.startswith(_NOT_TEXT):
        raise SuiteError(f"{path} is not plain text but a document, an image or an archive. {_SAVE_AGAIN}")
    try:
        text = _characters(data)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        value = data[max(error.start - 12, 0) : error.end + 12].decode("utf-8", "replace")
        raise SuiteError(
            f"{path}, line {line}: the encoding of {value!r} cannot be told for sure. {_SAVE_AGAIN}"
        ) from None
    if "\r" in text:
        # "\r\r\n" is what Python's csv module leaves on Windows without newline="".
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return composed(text.lstrip("\ufeff").removesuffix("\x1a"))


def _characters(data: bytes) -> str:
    for marks, encoding in _MARKS:
        if data.startswith(marks):
            return data.decode(encoding)
    start = data[:400]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if len(data) % 2 == 0 and abs(even - odd) > len(start) / 8:
        return data.decode("utf-16-be" if even > odd else "utf-16-le")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        from pytest_sopbench.files.code_pages import legacy_text

        if (text := legacy_text(data)) is None:
            raise
        return text


def composed(text: str) -> str:
    """Join letters to their accents, which macOS stores apart. Full NFC would swap CJK characters too."""
    if text.isascii() or unicodedata.is_normalized("NFC", text):
        return text
    return re.sub(
        ".[\u0300-\u036f\u3099\u309a\u1161-\u11c2]+",
        lambda found: unicodedata.normalize("NFC", found[0]),
        text,
    )
