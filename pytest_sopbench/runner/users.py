"""The other party of a conversation. The wording here is in recordings, so it must not change."""

import re
from collections.abc import Iterable, Sequence

from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.core.messages import Message, Model, stop_reason
from pytest_sopbench.core.suite import Suite, User

_END = "[END]"
_ROLE = (
    "You play a person who is talking to an assistant. Write only that person's next message, in a few "
    "sentences. Use the facts below and invent no others; give a fact when it is asked for. Once you have "
    f"what you came for, or it is clear that you will not get it, reply with {_END} alone."
)
_GREETING = "Hello. How can I help?"
_SILENCE = "(The assistant says nothing.)"


def scripted(turns: Iterable[str]) -> User:
    """Says these things in order, whatever the agent says, and then leaves."""
    remaining = iter(turns)
    return lambda dialogue: next(remaining, None)


def played_by(model: Model, brief: str, max_turns: int) -> User:
    """A model that knows the brief and the dialogue, and sees neither the procedure nor the tool calls."""
    turns_left = max_turns

    def user(dialogue: Sequence[Message]) -> str | None:
        nonlocal turns_left
        if not turns_left:
            return None
        words, leaves, _ = _next_words(model, brief, dialogue).partition(_END)
        turns_left = 0 if leaves else turns_left - 1
        return words.strip() or None

    return user


def _next_words(model: Model, brief: str, dialogue: Sequence[Message]) -> str:
    turned_round = (
        Message("assistant" if turn.role == "user" else "user", turn.text.strip() or _SILENCE)
        for turn in dialogue
    )
    reply = model.complete(
        [Message("system", f"{_ROLE}\n\n{brief}"), Message("user", _GREETING), *turned_round]
    )
    if reply.stop != "end":
        raise InfrastructureError(stop_reason(reply))
    if not reply.text.strip():
        raise InfrastructureError("its model gave an empty reply")
    return reply.text


def result_reminder(suite: Suite) -> str:
    """Asks for the result again, since only the agent's last text is graded."""
    request = suite.answer_request
    return f"Give your complete final answer in this reply. {request}".strip()


def leaving_with_result(user: User, suite: Suite) -> User:
    """A user who, on leaving, asks once for the result if the agent's last words do not state it.

    An agent cannot know which of its replies will be the last, and "You're welcome" is no answer.
    """
    left = False

    def patient(dialogue: Sequence[Message]) -> str | None:
        nonlocal left
        if left:
            return None
        if (words := user(dialogue)) is not None:
            return words
        left = True
        stated = all(_states(dialogue[-1].text, name) for name in suite.outputs)
        return None if stated else f"I have nothing to add.\n\n{result_reminder(suite)}"

    return patient


def _states(text: str, output: str) -> bool:
    # Not the answer reader: a better reader must not change what a recorded user says.
    name = "[ _]".join(map(re.escape, re.split(r"[\s_]+", output)))
    return re.search(rf"""{name}["'*` ]*[>:=]""", text, re.IGNORECASE) is not None
