import textwrap

import pytest

from pytest_sopbench.cli import main
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.runner.play import run_offline

KEYS = 'id = "id"\ninputs = ["amount"]\noutputs = ["decision"]\n'
VALUES = "amount = {min = 0.0, max = 500.0}"
SOP = "1. Read the amount.\n2. Approve a small one.\n3. Escalate a large one.\n"
BODY = """
small = float(case["amount"]) <= 137.5
task.clause(1, 2 if small else 3)
return {"decision": "approve" if small else "escalate"}
"""


class Folder:
    """A suite whose reference agent is ``body``, which knows the inputs as ``case``."""

    def __init__(self, path, capsys):
        self.path, self._capsys = path, capsys

    def make(self, values=VALUES, body=BODY, keys=KEYS, sop=SOP, **files):
        texts = {"suite.toml": f"{keys}\n[generate]\n{textwrap.dedent(values)}", "sop.md": sop}
        if body:
            code = textwrap.indent(textwrap.dedent(body), "    ")
            texts["reference.py"] = f"def agent(task):\n    case = task.inputs\n{code}"
        for name, content in (texts | {key.replace("_", "."): each for key, each in files.items()}).items():
            data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
            (self.path / name).write_bytes(data)
        return self

    def generate(self, *options, status=0):
        self._capsys.readouterr()
        got = main(["generate", str(self.path), *options])
        said = "".join(self._capsys.readouterr())
        assert got == status, said
        return said

    def refuses(self):
        before = self.files()
        said = self.generate(status=2)
        assert self.files() == before
        return said

    def files(self):
        return {path.name: path.read_bytes() for path in self.path.rglob("*") if path.is_file()}

    def cases(self):
        return load_native(self.path / "suite.toml").cases

    def rows(self, *names):
        return [tuple({**case.data, **case.expected}[name] for name in names) for case in self.cases()]

    def settle(self):
        """Generate; the reference must then pass every case, and a second run must change nothing."""
        said, suite = self.generate(), load_native(self.path / "suite.toml")
        if suite.reference:
            assert {run_offline(suite, each, suite.reference())[1].status for each in suite.cases} == {
                "passed"
            }
        before = self.files()
        assert "Nothing to add" in self.generate()
        assert self.files() == before
        return said


@pytest.fixture
def folder(tmp_path, capsys):
    return Folder(tmp_path, capsys)
