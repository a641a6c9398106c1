"""How many cases are about to call a provider, and what that may cost."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.core.formatting import counted, dollars
from pytest_sopbench.llm.cassettes.cassette import read_cassette
from pytest_sopbench.llm.cassettes.judges import JUDGE, judge_name, judges_store
from pytest_sopbench.llm.dialect import Tokens
from pytest_sopbench.llm.models import SelectedModel
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.runner.trial import Setup, Trial

ASK_ABOVE = 20.0

_SAMPLED_RECORDINGS = 20
# With no recording to go by, these only decide whether to ask first; they are never shown.
_GUESSED_CALLS, _GUESSED_EXTRA_INPUT, _GUESSED_OUTPUT, _DEAR_PER_TOKEN = 6, 1500, 1500, 15e-6
_GUESSED_VERDICT = Tokens(input=2000, output=200)


@dataclass(frozen=True)
class Forecast:
    """What a live run is about to do. ``cost`` goes by recordings; ``might_cost`` is a guess without them."""

    cases: int
    of: int
    at_most: bool
    """The change lies where we cannot see it before a case runs, as in an agent's own prompt."""
    cost: float | None
    might_cost: float

    def __str__(self) -> str:
        count = f"{'up to ' if self.at_most else ''}{self.cases} of {self.of} cases will call the model"
        return _with_cost(f"Live run: {count}", self.cost)


def _with_cost(work: str, cost: float | None) -> str:
    if cost is None:
        return f"{work}; the cost is unknown."
    return f"{work}, for about {dollars(cost)} going by recordings."


def forecast(
    trials: Sequence[Trial],
    will_call: Callable[[Trial], bool],
    model_id: Callable[[Setup], str | None],
    prices: Prices,
    at_most: bool,
) -> Forecast:
    counts: dict[Setup, int] = defaultdict(int)
    for trial in trials:
        if trial.setup.agent != "reference" and (at_most or will_call(trial)):
            counts[trial.setup] += 1
    known = {setup: _recorded_cost(setup, model_id(setup), prices) for setup in counts}
    costs = [
        count * (known[setup] or _guess(setup, model_id(setup), prices)) for setup, count in counts.items()
    ]
    cost = None if None in known.values() else sum(costs)
    return Forecast(sum(counts.values()), len(trials), at_most, cost, sum(costs))


@dataclass(frozen=True)
class JudgeForecast:
    """As ``Forecast``, for the judge. Which transcripts will change is not known, so it is a bound."""

    verdicts: int
    cost: float | None
    might_cost: float

    def __str__(self) -> str:
        return _with_cost(f"The judge will give up to {counted(self.verdicts, 'verdict')}", self.cost)


def forecast_judge(
    trials: Sequence[Trial], may_change: Callable[[Trial], bool], judge: SelectedModel, prices: Prices
) -> JudgeForecast:
    name, model = judge_name(judge.name), judge.provider.model_id
    verdicts = 0
    for trial in trials:
        criteria = {rule.criterion for rule in trial.setup.suite.judged_rules if rule.applies(trial.case)}
        is_new = bool(criteria) and may_change(trial)
        for criterion in criteria:
            store = judges_store(trial.setup.store, name, criterion)
            if is_new or not (store.folder / next(store.names(trial.case.id, trial.number))).exists():
                verdicts += 1
    recorded: list[Path] = []
    for folder in {trial.setup.recordings for trial in trials}:
        recorded += (folder / JUDGE).glob("*/*/*/*/*.json")
    costs = [cost for path in _sample(recorded) if (cost := _cost(path, model, prices)) is not None]
    if costs:
        return JudgeForecast(verdicts, verdicts * fmean(costs), verdicts * fmean(costs))
    guess = prices.cost(model, _GUESSED_VERDICT)
    if guess is None:
        guess = (_GUESSED_VERDICT.input + 5 * _GUESSED_VERDICT.output) * _DEAR_PER_TOKEN
    return JudgeForecast(verdicts, None, verdicts * guess)


def _recorded_cost(setup: Setup, model: str | None, prices: Prices) -> float | None:
    """The mean cost of a case: as recorded, or another model's tokens at this one's price."""
    own = _sample(setup.store.folder.glob("*.json"))
    costs = [_cost(path, model, prices) for path in own or _sample(setup.recordings.glob("*/*/*.json"))]
    found = [cost for cost in costs if cost is not None]
    return fmean(found) if found else None


def _sample(paths: Iterable[Path]) -> list[Path]:
    ordered = sorted(paths)
    return ordered[:: len(ordered) // _SAMPLED_RECORDINGS + 1]


def _cost(path: Path, model: str | None, prices: Prices) -> float | None:
    try:
        cassette = read_cassette(path)
    except InfrastructureError:
        return None
    if cassette is None:
        return None
    costs = []
    for interaction in cassette.interactions:
        if reply := interaction.response.reply():
            costs.append(prices.cost(model, reply.tokens) if model else interaction.cost)
    return None if None in costs else sum(filter(None, costs))


def _guess(setup: Setup, model: str | None, prices: Prices) -> float:
    sent = _GUESSED_CALLS * (len(setup.suite.sop_for(setup.suite.cases[0])) // 4 + _GUESSED_EXTRA_INPUT)
    cost = prices.cost(model, Tokens(input=sent, output=_GUESSED_OUTPUT)) if model else None
    return (sent + 5 * _GUESSED_OUTPUT) * _DEAR_PER_TOKEN if cost is None else cost
