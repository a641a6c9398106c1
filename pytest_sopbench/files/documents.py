"""A written procedure as Markdown, whichever program saved it."""

import re
from importlib import import_module
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.text import OLD_OFFICE_START, ZIP_START, Decoder, composed, read_bytes, read_prose

PROCEDURE_SUFFIXES = (".md", ".markdown", ".txt", ".docx", ".docm", ".pdf", ".doc", ".rtf", ".odt")
"""What a procedure is likely to be called. The last three are refused with advice."""

_SAVE_AS_DOCX = "Open it in Word or LibreOffice and save it as .docx."
_INVISIBLE = re.compile("[\u00ad\u200b\ufeff]")


def read_procedure(path: Path, decoder: Decoder | None = None) -> str:
    """Return a .md, .txt, .docx or .pdf file as Markdown that keeps its headings, tables and step numbers."""
    data, decoder = read_bytes(path), decoder or Decoder()
    if data.startswith(OLD_OFFICE_START):
        raise SuiteError(f"{path} is an old Word file (.doc), or has a password. {_SAVE_AS_DOCX}")
    if data.startswith(b"{\\rtf"):
        raise SuiteError(f"{path} is in Rich Text Format. {_SAVE_AS_DOCX}")
    if data.startswith(ZIP_START):
        text = _converted(path, data, decoder, "word", f"a Word document. {_SAVE_AS_DOCX}")
    elif data.lstrip().startswith(b"%PDF-"):
        fix = "Export it again, or give the file that it was made from."
        text = _converted(path, data, decoder, "pdf", f"a PDF. {fix}")
    elif path.suffix.lower() in (".docx", ".docm", ".doc", ".pdf"):
        raise SuiteError(f"{path} is damaged, or is not a {path.suffix} file. Save it again as .docx or .md.")
    else:
        text = read_prose(path, decoder)
    if not text.strip():
        raise SuiteError(f"{path} holds no text. Write the procedure there, as text and not as pictures.")
    return text + "\n"


def _converted(path: Path, data: bytes, decoder: Decoder, reader: str, kind_and_fix: str) -> str:
    try:
        text = import_module(f"{__package__}.{reader}").markdown_of(path, data, decoder.notes)
    except ImportError as error:
        fix = "Run: pip install 'pytest-sopbench[documents]'"
        raise SuiteError(f"{path} needs {error.name}, which is not installed. {fix}") from None
    except SuiteError:
        raise
    except Exception:  # neither library has one error for a damaged file
        raise SuiteError(f"{path} cannot be read as {kind_and_fix}") from None
    lines = composed(_INVISIBLE.sub("", text).replace("\u00a0", " ")).split("\n")
    return "\n".join(map(str.rstrip, lines)).strip("\n")
