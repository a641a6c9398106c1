"""What a judge was shown and what it found, read back from its recordings."""

from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.checks.judge_prompt import Finding, read_finding, transcript_in
from pytest_sopbench.core.errors import InfrastructureError, SopError, error_text
from pytest_sopbench.core.json_data import digest
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.llm.cassettes.cassette import Cassette, damaged, read_cassette
from pytest_sopbench.llm.cassettes.judges import criterion_folder
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.transcripts import recorded_calls


@dataclass(frozen=True)
class JudgedTrial:
    """One rule on one transcript. It has no finding if the judge gave no reply that could be used."""

    rule: str
    criterion: str
    case: str
    transcript: str
    finding: Finding | None

    @property
    def id(self) -> str:
        """The same under another judge or wording, so that labels serve again. No spreadsheet alters it."""
        return "t-" + digest(f"{self.rule}\n{self.transcript}", 10)


def judged_trials(suite: Suite, recordings: Path, judge: str) -> dict[str, JudgedTrial]:
    """Each distinct transcript once for each rule, by id, in an order that says nothing of the verdicts."""
    case_ids = {case.id for case in suite.cases}
    trials: dict[str, JudgedTrial] = {}
    for rule in suite.judged_rules:
        for path in sorted(criterion_folder(recordings, judge, rule.criterion).glob("*/*/*.json")):
            try:
                cassette = read_cassette(path)
                if cassette and cassette.case in case_ids:
                    shown = _shown_and_found(cassette, CassetteStore(path.parent))
                    trial = JudgedTrial(rule.name, rule.criterion, cassette.case, *shown)
                    trials.setdefault(trial.id, trial)
            except InfrastructureError as error:
                raise SopError(str(error)) from None
    return dict(sorted(trials.items(), key=lambda item: (item[1].rule, item[0])))


def _shown_and_found(cassette: Cassette, store: CassetteStore) -> tuple[str, Finding | None]:
    calls = list(recorded_calls(cassette, store, "judge"))
    try:
        first_question = next(message for message in calls[0][0] if message.role == "user")
        # The quote was checked when the reply came, against text that may since have been redacted.
        transcript = transcript_in(first_question.text)
        finding = (
            read_finding(calls[-1][1], transcript, check_quote=False) if cassette.replies_digest else None
        )
    except (StopIteration, IndexError, ValueError) as error:
        raise damaged(cassette.path, error_text(error)) from None
    return transcript, finding
