"""Makes a new suite: all of it, or nothing."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.authoring.scaffold.attributes import add_attributes
from pytest_sopbench.authoring.scaffold.contents import Contents, InitOptions, round_files, sample
from pytest_sopbench.authoring.scaffold.wiring import Wiring, wiring_for
from pytest_sopbench.checks.evaluate import label_of
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.formatting import listed, percent, threshold
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.files.atomic import rewrite
from pytest_sopbench.gates.summary import best_constant
from pytest_sopbench.loaders.native import load_native

__all__ = ["InitOptions", "Made", "make_suite"]


@dataclass(frozen=True)
class Made:
    """What was written. ``suite`` is ``None`` while ``contents.to_do`` keeps it from loading."""

    contents: Contents
    wiring: Wiring
    suite: Suite | None


def make_suite(options: InitOptions) -> Made:
    """Write the suite and wire it into pytest's configuration. No file of the suite is overwritten."""
    contents = round_files(options) if options.sop or options.cases else sample(options)
    folder = options.folder
    if taken := [name for name in contents.files if os.path.lexists(folder / name)]:
        raise SuiteError(
            f"{folder} already has {listed(taken)}, and nothing is overwritten. Name a new folder."
        )
    try:
        with _written(folder, contents.files):
            suite = None if contents.to_do else _gated(load_native(folder.resolve() / "suite.toml"))
            wiring = wiring_for(folder.resolve())
            if wiring.content is not None:
                rewrite(wiring.path, wiring.content)
    except OSError as error:
        raise SuiteError(
            f"{error.filename or folder} cannot be written: {error.strerror}. Nothing was made. "
            "Name another folder, or change the permissions."
        ) from None
    add_attributes(folder)
    return Made(contents, wiring, suite)


@contextmanager
def _written(folder: Path, files: Mapping[str, bytes]) -> Iterator[None]:
    """Write new files, and take them and their new folders away again if the block fails."""
    with ExitStack() as undo:
        for place in (*reversed(folder.parents), folder):
            if not place.is_dir():
                place.mkdir()
                undo.callback(place.rmdir)
        for name, content in files.items():
            with (folder / name).open("xb") as file:
                undo.callback((folder / name).unlink)
                file.write(content)
        yield
        undo.pop_all()


def _gated(suite: Suite) -> Suite:
    floor = best_constant(map(label_of, suite.cases))[1] / len(suite.cases)
    if suite.min_tsr is not None and floor >= suite.min_tsr:
        fix = "Add cases with other answers" + (", or raise --min-tsr." if floor < 1 else ".")
        raise SuiteError(
            f"{percent(floor)} of the cases have the same {listed(suite.outputs)}, so a constant answer "
            f"would pass the gate of {threshold(suite.min_tsr)}. {fix} "
            "If the answer is in another column, give --outputs."
        )
    return suite
