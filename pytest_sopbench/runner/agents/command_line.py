"""The command after ``--sop-command`` or ``--sop-service``."""

import os
import re
import shlex
from pathlib import Path, PurePath

from pytest_sopbench.core.errors import SopError

_SHELL_OPERATORS = ("&&", "||", "|", ";", "&", ">", ">>", "<", "2>&1")
_SCRIPTS = (".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".sh", ".rb", ".php", ".go", ".jar")
_PYTHON = re.compile(r"python[\d.]*")


class CommandLine:
    """Split into words as a shell would, and run without one."""

    def __init__(self, flag: str, text: str) -> None:
        self._given = f"{flag}={text}"
        try:
            # A backslash separates folders on Windows.
            self.words = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
        except ValueError as error:
            raise SopError(f"{self._given}: {str(error).lower()}. Quote it as for a shell.") from None
        if not self.words:
            raise SopError(f"{flag} is empty. Give it a command, or leave it out.")
        if any(word in _SHELL_OPERATORS for word in self.words) or re.match(r"\w+=", self.words[0]):
            raise SopError(f"{self._given}: no shell runs the command. Use a script, or sh -c '...'.")

    def name(self, root: Path) -> str:
        """Return the command without what differs from one machine to the next."""
        program, *arguments = (_portable(word, root) for word in self.words)
        program = program.removesuffix(".exe")
        if _PYTHON.fullmatch(PurePath(program).name):
            program = "python"
        return " ".join([program, *arguments])

    def lacks_its_script(self, root: Path) -> bool:
        """Whether the command gives an interpreter a file that is not there."""
        script = next((word for word in self.words[1:] if not word.startswith("-")), "")
        return script.endswith(_SCRIPTS) and not (root / script).exists()

    def cannot_start(self, root: Path, cause: str) -> str:
        return f"{self._given} cannot start: {cause.rstrip('.')}. Check that it runs in {root}."


def _portable(word: str, root: Path) -> str:
    option, equals, value = word.rpartition("=")
    path = PurePath(value)
    if path.is_absolute():
        value = path.relative_to(root).as_posix() if path.is_relative_to(root) else path.name
    return option + equals + value.removeprefix("./")
