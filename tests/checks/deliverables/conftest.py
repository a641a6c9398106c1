import json
from itertools import count

import pytest

from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.runner.play import run_offline

SOP = "# Reports\n\n1. Read the files.\n2. Write the report.\n\n2.1 A fee of 15% applies to late orders.\n"
HEAD = 'inputs = ["request"]\n[deliverables]\nfiles = "files"\ncase_checks = "checks"\n'


@pytest.fixture
def load(tmp_path):
    """Loads a suite of one case. `toml` follows the keys of [deliverables]; `beside` is other files."""
    numbers = count()

    def load(toml="", head=HEAD, beside=(), **cells):
        folder = tmp_path / f"suite{next(numbers)}"
        case = {"request": "Write it.", "files": {}, "checks": [{"file": "out.md"}], **cells}
        own = {"suite.toml": head + toml, "sop.md": SOP, "cases.jsonl": json.dumps(case), **dict(beside)}
        for name, content in own.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if callable(content):
                content(folder / name)
            else:
                (folder / name).write_text(content, encoding="utf-8")
        return load_native(folder / "suite.toml")

    return load


@pytest.fixture
def attempt():
    """The result of an agent that makes the calls, writes the files and gives the answer."""

    def attempt(suite, files=(), answer="Here it is.", calls=()):
        def agent(task):
            for name, arguments in calls:
                task.tools.call(name, arguments)
            for path, content in dict(files).items():
                tool, key = ("write_file", "content") if isinstance(content, str) else ("write_xlsx", "rows")
                task.tools.call(tool, {"path": path, key: content})
            return answer

        return run_offline(suite, suite.cases[0], agent)[1]

    return attempt
