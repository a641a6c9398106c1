"""What a script is given, and what it may answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Request:
    """One request, read the same way whichever API carried it."""

    api: str  # anthropic, bedrock, vertex, openai (Chat Completions), responses, gemini or ollama
    path: str
    headers: dict[str, str]  # names in lower case
    body: dict
    model: str = ""
    stream: bool = False
    system: str = ""
    tools: list[str] = field(default_factory=list)
    user: str = ""  # the first user message, its text blocks joined by newlines
    texts: list[str] = field(default_factory=list)  # one for each user message that has text
    results: list[str] = field(default_factory=list)
    errors: list[bool] = field(default_factory=list)  # all false on OpenAI and Ollama, which have no flag
    turn: int = 0  # assistant messages so far
    images: list[bytes] = field(default_factory=list)


@dataclass(frozen=True)
class Reply:
    """An assistant turn. For OpenAI, a call's arguments may be a string, which is sent as it is."""

    text: str = ""
    calls: Sequence[tuple[str, dict | str]] = ()
    thinking: str | None = None
    stop: str | None = None

    def __post_init__(self):
        if self.stop not in (None, "cut_off", "refusal"):
            raise ValueError(f"stop must be None, 'cut_off' or 'refusal', not {self.stop!r}")

    @property
    def ending(self):
        """Why the turn ends: ``cut_off``, ``refusal``, ``calls`` or ``done``."""
        return self.stop or ("calls" if self.calls else "done")


@dataclass(frozen=True)
class Fault:
    """A failure, sent in the shape of the API that was called. ``retry_after`` is in seconds."""

    status: int
    message: str = ""
    retry_after: float = 0
    kind: str = ""
    fields: dict = field(default_factory=dict)  # added to OpenAI's error object

    @classmethod
    def dropped(cls):
        """The connection closes with no answer."""
        return cls(0, kind="dropped")

    @classmethod
    def overflow(cls):
        """The conversation does not fit the context window."""
        return cls(400, kind="overflow")

    @classmethod
    def no_credit(cls):
        """The account cannot pay. Each service has its own status for that."""
        return cls(402, kind="no_credit")
