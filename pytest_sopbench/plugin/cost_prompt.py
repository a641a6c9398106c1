"""Before the first live call: say what the run will cost and, if that is a lot, ask."""

from pytest_sopbench.core.errors import InfrastructureError, RunStopped
from pytest_sopbench.llm.cassettes.cassette import find_cassette
from pytest_sopbench.plugin.factory import Factory
from pytest_sopbench.plugin.plan import Plan
from pytest_sopbench.plugin.progress import say
from pytest_sopbench.plugin.settings import Settings
from pytest_sopbench.plugin.startup import TTY
from pytest_sopbench.runner.forecast import ASK_ABOVE, forecast, forecast_judge
from pytest_sopbench.runner.runner import Runner
from pytest_sopbench.runner.trial import Setup, Trial


def confirm_cost(settings: Settings, plan: Plan, factory: Factory, runner: Runner, unforeseen: bool) -> None:
    def will_call(trial: Trial) -> bool:
        if settings.record != "missing":
            return True
        try:
            recorded = find_cassette(trial.setup.store, trial.case.id, trial.number)
        except InfrastructureError:
            return False
        return recorded is None or recorded.input_digest != runner.input_digest(trial.setup.suite, trial.case)

    def model_id(setup: Setup) -> str | None:
        model = factory.model(setup.model) if setup.model in settings.models else None
        return model.provider.model_id if model else None

    trials = list({job.trial.key: job.trial for job in plan.jobs if job.runs_the_case}.values())
    expected = forecast(trials, will_call, model_id, runner.limits.prices, at_most=unforeseen)
    say(settings.config, str(expected))
    might_cost = expected.might_cost
    if runner.judge_model:
        judging = forecast_judge(
            trials, lambda trial: unforeseen or will_call(trial), runner.judge_model, runner.limits.prices
        )
        might_cost += judging.might_cost
        if judging.verdicts:
            say(settings.config, str(judging))
    terminal = settings.config.stash.get(TTY, None)
    if terminal and settings.budget is None and might_cost > ASK_ABOVE and not _agrees(terminal):
        raise RunStopped(
            "the live run was declined. Try fewer cases with --sop-sample=N, or set --sop-budget=USD."
        )


def _agrees(terminal: str) -> bool:
    # The console of Windows opens for reading or for writing, but not for both.
    with open(terminal, "wb", buffering=0) as screen, open(terminal, "rb") as keyboard:
        screen.write(f"This may cost over ${ASK_ABOVE:g}, and no --sop-budget is set. Go on? [y/N] ".encode())
        return keyboard.readline().strip().lower() in (b"y", b"yes")
