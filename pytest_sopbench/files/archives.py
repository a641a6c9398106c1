"""The zip archives in which Word and Excel save their files."""

import io
import zipfile
from pathlib import Path

from pytest_sopbench.core.errors import SuiteError


def opened_archive(path: Path, data: bytes, limit: int) -> zipfile.ZipFile:
    """Return the archive in `data`, unless it unpacks to more than `limit` bytes."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise SuiteError(f"{path} unpacks to more than {limit >> 20} MB. Split it.")
    return archive
