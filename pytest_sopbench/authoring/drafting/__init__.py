"""Has a model draft a suite from a written procedure."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.authoring.drafting.asking import Asker
from pytest_sopbench.authoring.drafting.folder import Folder, suite_files
from pytest_sopbench.authoring.drafting.review import review_sheet
from pytest_sopbench.authoring.drafting.stages import Draft, drafted
from pytest_sopbench.authoring.drafting.trial import CodeRun, mended
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.formatting import counted, dollars
from pytest_sopbench.core.results import Row
from pytest_sopbench.files.documents import read_procedure
from pytest_sopbench.files.text import Decoder
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.llm.cassettes.store import row_folder
from pytest_sopbench.llm.gateway import RunLimits
from pytest_sopbench.llm.model_names import provider_named
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.llm.provider import Sampling
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.llm.request import without_account

__all__ = ["Order", "draft_suite"]


@dataclass(frozen=True)
class Order:
    """What the user asked for. ``cases`` is of each kind, and ``attempts`` for each stage."""

    sop: Path
    model: str
    out: Path
    run_code: bool
    cases: int
    attempts: int
    max_tokens: int | None


def draft_suite(order: Order, tell: Callable[[str], None]) -> tuple[Draft, CodeRun | None]:
    """Write the draft. No file of it is written unless every stage succeeds, but all replies are kept."""
    decoder = Decoder()
    sop = read_procedure(order.sop, decoder)
    for note in decoder.notes.values():
        tell(note)
    try:
        provider = provider_named(order.model, Sampling(max_tokens=order.max_tokens))
    except SopError as error:
        raise SopError(str(error).replace("--sop-model", "--model")) from None
    folder = Folder(order.out, order.sop, accepted=order.run_code)
    folder.prepare()
    with tempfile.TemporaryDirectory() as scratch:
        limits = RunLimits(
            Guard(Path(scratch), None, lambda unforeseen: None), Redactor(), Prices(), max_steps=1
        )
        recordings = row_folder(folder.recordings, Row("", order.model, "stages", None))
        asker = Asker(provider, limits, recordings, sop, order.attempts, tell)
        try:
            draft = drafted(asker, order.cases)
            draft, trial = mended(asker, draft) if order.run_code else (draft, None)
        finally:
            if asker.paid.calls or asker.replayed:
                calls = counted(asker.paid.calls, "model call")
                tell(f"{calls} (cost: {dollars(asker.paid.cost)}), {asker.replayed} replayed")
    model = without_account(order.model)
    folder.write({"review.md": review_sheet(draft, model, trial), **suite_files(draft, model)})
    return draft, trial
