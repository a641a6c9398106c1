"""What a run could not see of a user's own agent, and whether it ran as its row and its case say."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from pytest_sopbench.core.episode import Episode
from pytest_sopbench.core.errors import Incomplete, InfrastructureError
from pytest_sopbench.core.messages import Message
from pytest_sopbench.llm.model_names import same_model
from pytest_sopbench.llm.models import SelectedModel


def with_unseen_calls(
    episode: Episode, replies: Sequence[Message], unreadable: Sequence[str], unwrapped: Collection[str]
) -> Episode:
    """Name the tools that may have run without being logged.

    ``unreadable`` holds the replies that are in no format that we know, and ``unwrapped`` the agent's own
    tools that only the model's traffic could show.
    """
    asked: Counter[str] = Counter()
    # A case that was cut short had no chance to run the calls of its last reply.
    for reply in replies if episode.finished else replies[:-1]:
        if reply.stop == "end":
            asked.update(call.name for call in reply.calls)
    # Whatever its format, a reply that asks for a tool holds the tool's name.
    for name in episode.known_tools or ():
        for text in unreadable:
            if re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text):
                asked[name] += 1
    unseen = asked - Counter(call.tool for call in episode.log)

    out_of_sight = ""
    if unreadable:
        out_of_sight = "the model's replies are in a format that cannot be read"
    elif not replies:
        out_of_sight = "the agent made no model call that could be seen"
    if out_of_sight:
        unseen |= Counter(unwrapped)
    return replace(episode, unseen=tuple(unseen.elements()), out_of_sight=out_of_sight)


def check_model(selected: SelectedModel, called: Collection[str]) -> None:
    """Raise ``InfrastructureError`` if the agent called models, and never the one that names its row."""
    if not called:
        return
    for name in (selected.name, selected.provider.model_id):
        if any(same_model(name, model) for model in called):
            return
    names = ", ".join(sorted(model or "a model with no name" for model in called))
    raise InfrastructureError(
        f"the row is named for {selected.name}, but the agent's own client called {names}. Pass "
        "task.model.name to the client, or drop --sop-model; --sop-user-model names one for the user alone."
    )


def left_conversation(dialogue: Sequence[Message], scripted_turns: int | None) -> Incomplete | None:
    """Return how a case ends whose agent did not hear the user out. A model's user has no script."""
    heard = sum(turn.role == "user" for turn in dialogue)
    if scripted_turns is not None and heard >= scripted_turns:
        return None
    if not any(turn.role == "assistant" for turn in dialogue):
        raise InfrastructureError(
            "the agent never called task.reply, so it heard only the user's first message. "
            "Pass each of its replies to task.reply, which returns the user's next words."
        )
    if scripted_turns is None:
        return None
    return Incomplete("the agent ended the conversation before the user had said every scripted turn")
