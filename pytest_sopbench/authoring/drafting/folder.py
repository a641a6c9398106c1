"""The folder of a draft. Its file names are ours, never the model's."""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import tomlkit

from pytest_sopbench.authoring.drafting.shapes import KIND_COLUMN
from pytest_sopbench.authoring.drafting.stages import Draft
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.json_data import compact_json, digest
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.loaders.native import FORMAT as SUITE_FORMAT

FORMAT = 1
HELD_BACK = ("tools.py", "reference.py", "suite.toml")
"""Until they are accepted these end in ``.draft``, and so nothing collects or imports them."""

_NAMES = (*HELD_BACK, *(f"{name}.draft" for name in HELD_BACK), "cases.jsonl", "review.md", "sop.md")


def suite_files(draft: Draft, model: str) -> dict[str, str]:
    """``suite.toml`` comes last, so that a folder is no suite until it is whole."""
    settings = tomlkit.document()
    settings.update(
        format=SUITE_FORMAT,
        cases="cases.jsonl",
        id=draft.schema.id,
        inputs=draft.schema.named("id", "input"),
        outputs=draft.schema.named("output"),
        tags=[KIND_COLUMN],
        provenance={"drafted_by": model, "labels": "model-labelled", "reviewed": False},
    )
    return {
        "sop.md": draft.sop,
        "cases.jsonl": "".join(f"{compact_json(case)}\n" for case in draft.cases),
        "tools.py": draft.tools,
        "reference.py": draft.reference,
        "suite.toml": tomlkit.dumps(settings),
    }


class Folder:
    """Keeps a digest of each file that it writes, and replaces only files that still have theirs."""

    def __init__(self, path: Path, sop_path: Path, accepted: bool) -> None:
        self.path, self.recordings, self._accepted = path, path / "drafting", accepted
        self._manifest = self.recordings / "written.json"
        self._holds_the_original = os.path.realpath(sop_path) == os.path.realpath(path / "sop.md")

    def prepare(self) -> None:
        """Refuse now what would stop the files from being written once the model is paid."""
        self._refuse_to_overwrite()
        try:
            self.recordings.mkdir(parents=True, exist_ok=True)
            self._note(self._written())
        except OSError as error:
            raise SopError(f"{self.path} cannot be written: {error.strerror}. Give another --out.") from None

    def write(self, files: Mapping[str, str]) -> None:
        self._refuse_to_overwrite()
        named = {
            name if self._accepted or name not in HELD_BACK else f"{name}.draft": text
            for name, text in files.items()
            if name != "sop.md" or not self._holds_the_original
        }
        written = self._written()
        for name in written.keys() - named.keys() & {f"{held}.draft" for held in HELD_BACK}:
            (self.path / name).unlink(missing_ok=True)
        for name, text in named.items():
            write_atomically(self.path / name, text.encode())
            self._note(written := written | {name: digest(text)})

    def _refuse_to_overwrite(self) -> None:
        written = self._written()
        present = [name for name in _NAMES if os.path.lexists(self.path / name)]
        theirs = [
            name
            for name in present
            if (name != "sop.md" or not self._holds_the_original)
            and (
                not (self.path / name).is_file()
                or written.get(name) != digest((self.path / name).read_bytes())
            )
        ]
        if theirs:
            raise SopError(
                f"{self.path} has {listed(theirs)}, which this command did not write or which changed since, "
                "and nothing is overwritten. Give another --out, or move them away."
            )
        if not self._accepted and (live := [name for name in HELD_BACK if name in present]):
            raise SopError(
                f"{self.path} has {listed(live)} from --run-code. Give that again, or another --out."
            )

    def _written(self) -> dict[str, str]:
        if not os.path.lexists(self._manifest):
            return {}
        try:
            stored = json.loads(self._manifest.read_bytes())
            if stored["format"] == FORMAT:
                return dict(stored["files"])
        except (ValueError, LookupError, TypeError):
            pass
        raise SopError(f"{self._manifest} is damaged, or not of this release. Give another --out.")

    def _note(self, written: Mapping[str, str]) -> None:
        write_atomically(self._manifest, json.dumps({"format": FORMAT, "files": written}, indent=2) + "\n")
