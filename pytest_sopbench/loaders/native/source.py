"""A suite's folder, as the loader and its features read it."""

import inspect
from functools import cached_property
from pathlib import Path
from typing import cast

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.task import Agent
from pytest_sopbench.core.tools.declare import Tool
from pytest_sopbench.files.modules import FolderModules, public_functions
from pytest_sopbench.files.structured import read_toml
from pytest_sopbench.files.table import CaseTable
from pytest_sopbench.files.text import Decoder, is_code_page
from pytest_sopbench.loaders.native.settings import TomlTable

LOGGED_FOLDER = "logged"


class Source:
    """The settings and the Python files of one suite."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.folder = path.parent
        self.decoder = Decoder()
        self.settings = TomlTable(path, read_toml(path, self.decoder))
        if (encoding := self.settings.text("encoding", None)) is not None:
            if not is_code_page(encoding):
                fix = 'Write one such as "cp1250" or "shift_jis". Unicode files need no encoding.'
                raise self.settings.error("encoding", f"{encoding!r} is not a code page", fix)
            self.decoder = Decoder(encoding)
            self.settings = TomlTable(path, read_toml(path, self.decoder))
        self.modules = FolderModules(self.folder)
        self.table: CaseTable | None = None
        """Rows that stand in for the case file's."""

    @cached_property
    def tools(self) -> tuple[Tool, ...]:
        """Every ``@tool`` of ``tools.py``, in the file's order."""
        if not self.modules.has("tools"):
            return ()
        path = self.folder / "tools.py"
        tools: dict[str, Tool] = {}
        for value in vars(self.modules.load("tools")).values():
            if isinstance(value, Tool) and tools.setdefault(value.spec.name, value) is not value:
                raise SuiteError(f"{path}: two tools are named {value.spec.name}. Rename one.")
        if not tools:
            fix = "Put @tool above each function that the agent may call."
            raise SuiteError(f"{path} declares no tool. {fix}")
        return tuple(tools.values())

    def reference(self) -> Agent:
        """The function of ``reference.py`` named ``agent``, or else its only public one of a task."""
        module = self.modules.load("reference")
        if callable(getattr(module, "agent", None)):
            return cast(Agent, module.agent)
        public = list(public_functions(module).values())
        of_a_task = [found for found in public if list(inspect.signature(found).parameters) == ["task"]]
        named = [found for found in of_a_task if found.__name__ in ("reference", "run", "solve", "main")]
        for candidates in (public, of_a_task, named):
            if len(candidates) == 1:
                return candidates[0]
        fix = "Name it: def agent(task)."
        raise SuiteError(f"{self.folder / 'reference.py'}: cannot tell which function is the agent. {fix}")
