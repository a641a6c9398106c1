"""What ``sopbench calibrate`` finds, and how it says so."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pytest_sopbench.authoring.calibrating.sheet import HumanLabel
from pytest_sopbench.authoring.calibrating.trials import JudgedTrial
from pytest_sopbench.core.formatting import counted, interval, percent
from pytest_sopbench.gates.calibration import Agreement
from pytest_sopbench.gates.stats import wilson


def agreement_of(trials: Sequence[JudgedTrial], labels: Mapping[str, HumanLabel]) -> Agreement:
    pairs: Counter[tuple[bool, bool]] = Counter()
    for trial in trials:
        if trial.finding and trial.id in labels:
            pairs[labels[trial.id].passed, trial.finding.passed] += 1
    return Agreement(pairs[False, False], pairs[False, True], pairs[True, True], pairs[True, False])


def lines_on(rule: str, trials: Sequence[JudgedTrial], labels: Mapping[str, HumanLabel]) -> Iterator[str]:
    """The figures of one rule, and each trial on which its judge and its label differ."""
    labelled = [trial for trial in trials if trial.id in labels]
    yield f"{rule}: {len(labelled)} of {counted(len(trials), 'trial')} labelled"
    if not labelled:
        return
    agreement = agreement_of(labelled, labels)
    yield f"  failures caught  {_share(agreement.caught, agreement.failures)}"
    yield f"  passes kept      {_share(agreement.kept, agreement.passes)}"
    yield f"  Cohen's kappa    {'undefined' if agreement.kappa is None else format(agreement.kappa, '.2f')}"
    if unanswered := sum(trial.finding is None for trial in labelled):
        yield f"  no verdict       {unanswered}, left out above; in a run each is an error"
    if any(_is_reworded(trial, labels[trial.id]) for trial in labelled):
        yield "  The sheet shows another wording of the criterion. Check that its labels still hold."
    for trial in labelled:
        finding = trial.finding
        if finding and finding.passed != labels[trial.id].passed:
            verdicts = "labelled fail, judged pass" if finding.passed else "labelled pass, judged fail"
            quote = f' ("{finding.quote}")' if finding.quote else ""
            yield f"  case {trial.case} ({trial.id}) {verdicts}: {finding.reason}{quote}"


def _share(count: int, size: int) -> str:
    if not size:
        return "none is labelled so"
    return f"{count} of {size}, {percent(count / size)} (95% interval {interval(wilson(count / size, size))})"


def _is_reworded(trial: JudgedTrial, label: HumanLabel) -> bool:
    return bool(label.criterion) and label.criterion.split() != trial.criterion.split()
