"""Tells git how to show a suite's recordings."""

from pathlib import Path

from pytest_sopbench.files.atomic import rewrite

TEXTCONV_COMMAND = 'git config diff.sopbench.textconv "sopbench show"'

_ATTRIBUTES = f"""\
# Recordings are folded in a pull request. To review them: sopbench diff
cassettes/**/*.json linguist-generated=true gitlab-generated=true diff=sopbench
cassettes/**/shared/* linguist-generated=true gitlab-generated=true
# For git diff to show them as transcripts: {TEXTCONV_COMMAND}
"""


def add_attributes(folder: Path) -> None:
    """Write the suite's own ``.gitattributes``, which moves with it. One that is there is added to."""
    path = folder / ".gitattributes"
    before = path.read_bytes() if path.exists() else b""
    if b"diff=sopbench" not in before:
        line_end = b"\n" if before and not before.endswith(b"\n") else b""
        rewrite(path, before + line_end + _ATTRIBUTES.encode())
