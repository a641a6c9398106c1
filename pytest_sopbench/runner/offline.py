"""Runs an agent that needs no model, outside pytest."""

from pytest_sopbench.episode import Episode
from pytest_sopbench.errors import Incomplete
from pytest_sopbench.results import CaseResult
from pytest_sopbench.running.judge import described, judgement
from pytest_sopbench.running.play import NoModel, play, reference_episode
from pytest_sopbench.suite import Case, Suite
from pytest_sopbench.task import Agent


def run_offline(
    suite: Suite, case: Case, agent: Agent, name: str = "reference"
) -> tuple[Episode, CaseResult]:
    """Play and judge one case. Raises ``Outage`` where a run would report an error."""
    tools = suite.tools(case)
    played = play(suite, case, agent, tools, NoModel())
    if played.ending is not None and not isinstance(played.ending, Incomplete):
        raise played.ending
    episode = played.episode(suite, tools, reference=reference_episode(suite, case))
    fields = judgement(suite, case, episode)
    return episode, CaseResult(
        suite.name, None, name, suite.variant, case.id, 0, calls=described(episode.log), **fields
    )
