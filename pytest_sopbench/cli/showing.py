"""One case and its transcripts, as lines."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path

from pytest_sopbench.core.errors import CaseEnded
from pytest_sopbench.core.json_data import compact_json
from pytest_sopbench.core.results import Row
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.llm.cassettes.cassette import Cassette, find_cassette, read_cassette
from pytest_sopbench.llm.cassettes.store import CassetteStore, row_folder
from pytest_sopbench.llm.transcripts import Step, recorded_calls, steps_of, transcript_of


def case_lines(
    suite: Suite, case: Case, recordings: Path, model: str | None, agent: str | None
) -> Iterator[str]:
    yield f"{suite.name} {case.id}"
    yield from (f"expected {name}: {value}" for name, value in case.expected.items())
    recorded = list(_recorded(case, recordings, model, agent))
    yield from recorded
    if recorded:
        return
    if agent != "reference":
        yield from (
            "",
            f"There is no recording of this case in {recordings}. If it is elsewhere, add --cassettes DIR.",
        )
    from pytest_sopbench.runner.play import reference_episode

    if episode := reference_episode(suite, case):
        yield from ("", "--- reference agent, run now")
        yield from step_lines(steps_of(episode.transcript))


def _recorded(case: Case, recordings: Path, model: str | None, agent: str | None) -> Iterator[str]:
    wanted = row_folder(recordings, Row("", model, agent or ""))
    for folder in sorted(path for path in recordings.glob("*/*") if path.is_dir()):
        if (model and folder.parent != wanted.parent) or (
            agent and folder.name.partition("+")[0] != wanted.name
        ):
            continue
        store = CassetteStore(folder)
        repeats = {
            int(found[1]) for path in folder.iterdir() if (found := re.search(r"@(\d+)\.json$", path.name))
        }
        for trial in sorted({0, *repeats}):
            yield from _trial(store, case, trial)


def _trial(store: CassetteStore, case: Case, trial: int) -> Iterator[str]:
    try:
        cassette = find_cassette(store, case.id, trial)
        steps = steps_of(transcript_of(cassette, store).messages) if cassette else []
    except CaseEnded as damage:
        yield from ("", str(damage))
        return
    if cassette:
        setup = f"{store.folder.parent.name}, {store.folder.name}".replace("=", ":", 1)
        yield from ("", f"--- {setup}, trial {trial}" if trial else f"--- {setup}")
        yield from step_lines(steps)
        yield from _ending(cassette)


def file_lines(path: Path) -> list[str]:
    """One recording, for git's textconv. It hands over a copy, with no shared text beside it."""
    try:
        cassette = read_cassette(path)
        steps = steps_of(transcript_of(cassette, None).messages) if cassette else []
        verdicts = [reply.text for _, reply in recorded_calls(cassette, None, "judge")] if cassette else []
    except CaseEnded:
        cassette = None
    if cassette is None:
        # A failure would end git's whole diff, where the text itself shows the damage or the conflict.
        return path.read_text("utf-8", "replace").splitlines()
    return [f"case {cassette.case}", *step_lines(steps), *verdicts, *_ending(cassette)]


def _ending(cassette: Cassette) -> Iterator[str]:
    if cassette.ending:
        yield "ended by a time limit" if cassette.ending["timeout"] else "ended by a context overflow"


def step_lines(steps: Iterable[Step]) -> Iterator[str]:
    number = 0
    for step in steps:
        if step["text"]:
            speaker: str = "error" if step.get("error") else step["role"].replace("tool", "result")
            yield from f"{speaker + ':':<11}{textwrap.indent(step['text'], ' ' * 11).lstrip()}".split("\n")
        for call in step.get("calls", ()):
            number += 1
            yield f"{f'call {number}:':<11}{call['tool']} {compact_json(call['arguments'])}"
