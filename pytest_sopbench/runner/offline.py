"""Runs an agent that needs no model, outside pytest."""

from pytest_sopbench.checks.evaluate import described, judgement
from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import Incomplete
from pytest_sopbench.core.results import CaseResult
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.task import Agent
from pytest_sopbench.runner.play import NoModel, play, reference_episode


def run_offline(
    suite: Suite, case: Case, agent: Agent, name: str = "reference"
) -> tuple[Episode, CaseResult]:
    """Play and judge one case. Raises ``InfrastructureError`` where a run would report an error."""
    tools = suite.tools(case)
    played = play(suite, case, agent, tools, NoModel())
    if played.ending is not None and not isinstance(played.ending, Incomplete):
        raise played.ending
    episode = played.episode(suite, tools, reference=reference_episode(suite, case))
    fields = judgement(suite, case, episode)
    return episode, CaseResult(
        suite.name, None, name, suite.variant, case.id, 0, calls=described(episode.log), **fields
    )
