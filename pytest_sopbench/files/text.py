"""A file's bytes and its text, whichever editor or system saved it."""

import io
import re
import unicodedata
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError

MAX_FILE_BYTES = 256 * 1024 * 1024
ZIP_START = b"PK\x03\x04"
OLD_OFFICE_START = b"\xd0\xcf\x11\xe0"
"""How a .doc or .xls file starts, and also a newer one that has a password."""

_NOT_TEXT = (ZIP_START, OLD_OFFICE_START, b"%PDF-", b"\x1f\x8b", b"\x89PNG", b"\xff\xd8\xff", b"{\\rtf")
_SAVE_AGAIN = 'Save it as UTF-8 text (in Excel: "CSV UTF-8")'
_NAME_IT = f'{_SAVE_AGAIN}, or name its code page in suite.toml, such as encoding = "cp1250".'


@dataclass
class Decoder:
    """Turns the bytes of a suite's files into text, and notes each file whose code page it had to guess."""

    encoding: str | None = None
    """The code page of the files that are not Unicode."""
    notes: dict[Path, str] = field(default_factory=dict)
    """For each file whose reading took a guess, what the user should check."""

    def codec(self, data: bytes) -> str:
        # UTF-16 with no byte-order mark can be valid UTF-8, full of zeros.
        if data[:400].count(0) * 8 <= len(data[:400]):
            with suppress(UnicodeDecodeError):
                data.decode("utf-8")
                return "utf-8"
        from pytest_sopbench.files.encodings import detect_encoding

        found = detect_encoding(data)
        return found if found.startswith(("utf-8-sig", "utf-16", "utf-32")) else self.encoding or found

    def decode(self, path: Path, data: bytes) -> str:
        """Return the text without a byte-order mark, with ``\\n`` for line ends and with accents composed."""
        if data.startswith(_NOT_TEXT):
            cause = "is not plain text but a document, an image or an archive"
            raise SuiteError(f"{path} {cause}. {_SAVE_AGAIN}.")
        codec = self.codec(data)
        try:
            text = data.decode(codec)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            value = data[max(error.start - 12, 0) : error.end + 12].decode(codec, "replace")
            raise SuiteError(f"{path}, line {line}: {value!r} is not {codec} text. {_NAME_IT}") from None
        is_guess = not (self.encoding or codec.startswith("utf"))
        if is_guess and (word := re.search(r"\w{0,20}[^\x00-\x7f]+\w{0,20}", text)):
            read = f"{path.name} is not Unicode, and was read as {codec}, with {word[0][:40]!r} in it"
            self.notes[path] = f"{read}. Is that wrong? {_NAME_IT}"
        # "\r\r\n" is what Python's csv module leaves on Windows without newline="".
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
        return composed(text.lstrip("\ufeff").removesuffix("\x1a"))


def is_code_page(name: str) -> bool:
    """Whether Python has a text codec of this name that writes plain English as ASCII does."""
    try:
        return b"id,1\n".decode(name) == "id,1\n"
    except (LookupError, ValueError):
        return False


def read_text(path: Path, decoder: Decoder | None = None) -> str:
    return (decoder or Decoder()).decode(path, read_bytes(path))


def read_prose(path: Path, decoder: Decoder | None = None) -> str:
    """Return the text of a procedure, without the invisible space that editors add and remove at will."""
    lines = read_text(path, decoder).replace("\u00a0", " ").split("\n")
    return "\n".join(map(str.rstrip, lines)).strip("\n")


def read_bytes(path: Path) -> bytes:
    """Return the file's content, unless it is past the size limit."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            limit = MAX_FILE_BYTES >> 20
            raise SuiteError(f"{path} holds {size >> 20:,} MB, and the limit is {limit} MB. Split it.")
        if not path.is_file():
            raise SuiteError(f"{path} is not a file. Name a file instead.")
        return path.read_bytes()
    except FileNotFoundError:
        raise SuiteError(f"{path} does not exist. Create it, or correct the name.") from None
    except OSError as error:
        fix = "Check its permissions, and close it elsewhere."
        raise SuiteError(f"{path} cannot be read: {error.strerror}. {fix}") from None


def composed(text: str) -> str:
    """Join letters to their accents, which macOS stores apart. Full NFC would swap CJK characters too."""
    if text.isascii() or unicodedata.is_normalized("NFC", text):
        return text
    accented = ".[\u0300-\u036f\u3099\u309a\u1161-\u11c2]+"
    return re.sub(accented, lambda found: unicodedata.normalize("NFC", found[0]), text)


def opened_archive(path: Path, data: bytes, limit: int) -> zipfile.ZipFile:
    """Return the Word or Excel file in `data`, unless it unpacks to more than `limit` bytes."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise SuiteError(f"{path} unpacks to more than {limit >> 20} MB. Split it.")
    return archive
