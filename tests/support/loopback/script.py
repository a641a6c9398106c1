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
    token_limit: int | None = None  # the limit that the service would heed, thinking included
    binding: str = ""  # a digest of the conversation, if the model signs its thinking over it
    call_ids: bool = True  # as the provider was set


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

    @classmethod
    def bad_parameter(cls, name="temperature"):
        """The model does not take this parameter, so every case would meet the same refusal."""
        message = f"Unsupported parameter: '{name}' is not supported with this model."
        return cls(400, message, kind="unsupported_parameter", fields={"param": name})

    @classmethod
    def unknown_model(cls):
        """The service has no such model: a 400 on Responses and Bedrock, and a 404 elsewhere."""
        return cls(404, kind="unknown_model")

    @classmethod
    def usage_limit(cls, status=400):
        """Anthropic's limit on spending, which comes as a 400 or a 429 and lasts until next month."""
        limits = "your specified API usage limits" if status == 400 else "your API usage limits"
        message = f"You have reached {limits}. You will regain access on 2099-01-01 at 00:00 UTC."
        return cls(status, message, kind="usage_limit")

    @classmethod
    def expired_token(cls):
        """Temporary AWS credentials have run out. For a login that has, see ``sso.expire_login``."""
        return cls(403, "The security token included in the request is expired", kind="ExpiredTokenException")

    @classmethod
    def gemini_quota(cls, retry_after=0):
        """Gemini's throttling, in the words that OpenAI has for spent credit. Also on Chat Completions."""
        return cls(429, retry_after=retry_after, kind="gemini_quota")

    @classmethod
    def tokens_per_minute(cls, retry_after=0):
        """Groq's throttling, which looks like an overflow."""
        message = (
            "Request too large for model on tokens per minute (TPM): Limit 6000, Requested 6791, please "
            "reduce your message size and try again."
        )
        return cls(413, message, retry_after, "rate_limit_exceeded", {"type": "tokens"})

    @classmethod
    def tool_use_failed(cls):
        """The model wrote a call that cannot be parsed: Groq's 400, or a finish reason on Gemini."""
        message = "Failed to call a function. Please adjust your prompt."
        return cls(400, message, kind="tool_use_failed", fields={"failed_generation": "<function=get_order{"})

    @classmethod
    def failed(cls):
        """An outage in a 200: OpenRouter's finish reason ``error``, or that status on Responses."""
        return cls(200, "The server had an error while processing your request.", kind="failed")

    @classmethod
    def queued(cls):
        """A 200 from Responses that holds no output yet."""
        return cls(200, kind="queued")

    @classmethod
    def filtered(cls):
        """A content filter in a 200: Azure's choice with no message, or its like on Responses and Gemini."""
        return cls(200, kind="filtered")
