"""A request in neutral form, and the rules that the services share."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field

from . import models
from .script import Fault
from .wire import came_with_thinking, signature, tokens

MOST_BREAKPOINTS = 4
LEAST_BUDGET = 1024
LARGEST_IMAGE = 5 * 1024 * 1024
IMAGE_MAGIC = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}


class Refused(Exception):
    """The real service would not have accepted this request."""

    def __init__(self, message, status=400, kind="", **fields):
        super().__init__(message)
        self.fault = Fault(status, message, kind=kind, fields=fields)


@dataclass
class Message:
    """One message. Consecutive messages that a service would merge are held as one."""

    role: str
    texts: list[str] = field(default_factory=list)
    images: list[bytes] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    results: list[tuple[str, str, bool]] = field(default_factory=list)  # call id, text, is an error
    thinks: bool = False
    binding: str = ""  # what its thinking must be bound to, if anything

    def add_thinking(self, text, signed, place):
        """Accept a thinking block only as it was sent, and ahead of the rest of its turn."""
        invalid = f"{place}: Invalid `signature` in `thinking` block"
        require(signed and signed.startswith(signature(text)), invalid)
        require(
            not self.binding or signed == signature(text) + self.binding,
            f"{invalid}. The block is bound to a different conversation. Remove the block, or set "
            '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block".',
        )
        require(
            self.thinks or not (self.texts or self.calls),
            f"{place}: If an assistant message contains any thinking blocks, the first block must be one",
        )
        self.thinks = True


@dataclass
class Conversation:
    """All that the model would read."""

    system: list[str] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)
    messages: list[Message] = field(default_factory=list)
    blocks: list[bytes] = field(default_factory=list)  # in the order in which they are cached
    breakpoints: list[int] = field(default_factory=list)  # how many blocks precede each
    token_limit: int | None = None
    binds_thinking: bool = False

    def count(self, block):
        """Add a block to the billed input."""
        self.blocks.append(json.dumps(block, ensure_ascii=False).encode())

    def binding(self):
        """A digest of the blocks so far, other than thinking, if the model signs its thinking over them."""
        if not self.binds_thinking:
            return ""
        digest = hashlib.sha256()
        for block in map(json.loads, self.blocks):
            if block.get("type") not in ("thinking", "redacted_thinking") and "reasoningContent" not in block:
                given = {name: value for name, value in block.items() if value is not None}
                digest.update(json.dumps(given, sort_keys=True).encode())
        return digest.hexdigest()[:16]

    def begin_message(self, role, drops_stale_thinking):
        """Start a message of Claude's conversation."""
        checked = role == "assistant" and not drops_stale_thinking
        self.messages.append(Message(role, binding=self.binding() if checked else ""))

    def cache_here(self):
        """Ask for all blocks so far to be cached."""
        self.breakpoints.append(len(self.blocks))
        require(
            len(self.breakpoints) <= MOST_BREAKPOINTS,
            f"A maximum of {MOST_BREAKPOINTS} blocks with cache_control may be provided.",
        )

    def add_tool(self, name, schema, place):
        """Offer a tool, if its name and schema are acceptable."""
        require_name(name, f"{place}.name")
        require(name not in self.tools, f"{place}: Tool names must be unique; {name} is already defined.")
        require(schema.get("type") == "object", f"{place}: the schema's type should be 'object'")
        require(
            not schema.keys() & {"oneOf", "anyOf", "allOf"},
            f"{place}: the schema does not support oneOf, allOf, or anyOf at the top level",
        )
        self.tools.append(name)

    def check_pairs(self, call_word, result_word):
        """Every call has one result in the next message, and every result has such a call."""
        called = [call for message in self.messages for call in message.calls]
        require(len(called) == len(set(called)), f"messages: `{call_word}` ids must be unique")
        waiting = []
        for index, message in enumerate([*self.messages, Message("user")]):
            answered = [call for call, _, _ in message.results]
            for call in answered:
                require(call in waiting, f"messages.{index}: `{result_word}` {call} answers no `{call_word}`")
                waiting.remove(call)
            require(
                not waiting,
                f"messages.{index - 1}: `{call_word}` ids were found without `{result_word}` "
                f"immediately after: {', '.join(waiting)}",
            )
            waiting = list(message.calls)

    def check_thinking_kept(self):
        """Calls in the tool loop that is still open come back with the thinking that led to them."""
        for index, message in reversed(list(enumerate(self.messages))):
            if message.role == "user" and not message.results:
                return
            require(
                message.thinks or not any(map(came_with_thinking, message.calls)),
                f"messages.{index}.content.0.type: Expected `thinking` or `redacted_thinking`",
            )

    def summary(self):
        """The fields of a ``Request`` that come from the conversation."""
        users = [message for message in self.messages if message.role == "user"]
        results = [result for message in self.messages for result in message.results]
        return {
            "system": "\n".join(self.system),
            "tools": self.tools,
            "user": "\n".join(users[0].texts) if users else "",
            "texts": ["\n".join(message.texts) for message in users if message.texts],
            "results": [text for _, text, _ in results],
            "errors": [failed for _, _, failed in results],
            "turn": sum(message.role == "assistant" for message in self.messages),
            "images": [image for message in self.messages for image in message.images],
            "token_limit": self.token_limit,
            "binding": self.binding(),
        }

    def input_tokens(self, model, cache):
        """Split the input into (fresh, read, written), and add what is written to the set ``cache``."""
        digest = hashlib.sha256(model.encode())
        size = read = cached = 0
        for count, block in enumerate(self.blocks[: max(self.breakpoints, default=0)], 1):
            digest.update(block)
            size += len(block)
            cached = tokens(size)
            if digest.digest() in cache:
                read = cached
            if count in self.breakpoints:
                cache.add(digest.digest())
        return tokens(sum(map(len, self.blocks))) - cached, read, cached - read


def require(condition, message, status=400, **details):
    """Refuse the request unless ``condition`` holds."""
    if not condition:
        raise Refused(message, status, **details)


def require_fields(value, place, required, optional=""):
    """Refuse an object with a missing or unknown field. Names are separated by spaces."""
    require(isinstance(value, dict), f"{place}: Input should be a valid dictionary")
    prefix = f"{place}." if place else ""
    for name in required.split():
        require(value.get(name) is not None, f"{prefix}{name}: Field required")
    known = f"{required} {optional}".split()
    for name in value:
        require(name in known, f"{prefix}{name}: Extra inputs are not permitted")


def require_name(name, place):
    """Refuse a tool name that some service would."""
    pattern = "[a-zA-Z0-9_-]{1,64}"
    require(re.fullmatch(pattern, name), f"{place}: String should match pattern '^{pattern}$'")


def require_text(text, place):
    """Return a text block's text, unless it is blank."""
    require(text.strip(), f"{place}: text content blocks must be non-empty")
    return text


def require_model_settings(model, thinking, sampling):
    """Refuse what the newest Claudes no longer take. ``sampling`` holds the request's fields of that kind."""
    mode = thinking["type"] if thinking else None
    unsupported = (
        f'"thinking.type.{mode}" is not supported for this model. Use "thinking.type.adaptive" and '
        '"output_config.effort" to control thinking behavior.'
    )
    if re.search(models.ADAPTIVE_ONLY, model):
        require(mode != "enabled", unsupported)
        for name in ("temperature", "top_p", "top_k"):
            require(sampling.get(name) is None, f"`{name}` is deprecated for this model.")
    if mode == "disabled":
        require(not re.search(models.ALWAYS_THINKING, model), unsupported)
        require(
            not re.search(models.THINKS_BETWEEN_TOOLS, model),
            'To turn thinking off on this model, send "thinking": {"type": "between_tools"} instead of '
            '{"type": "disabled"}.',
        )
    if mode == "between_tools" and re.search(models.ADAPTIVE_ONLY, model):
        require(re.search(models.THINKS_BETWEEN_TOOLS, model), unsupported)


def drops_stale_thinking(thinking, betas):
    """Whether a request asks that thinking bound to another conversation be dropped, not refused."""
    binding = (thinking or {}).get("block_binding")
    if binding is None:
        return False
    require(
        "thinking-binding-controls" in str(betas), "thinking.block_binding: Extra inputs are not permitted"
    )
    return binding.get("prefix_mismatch_behavior") == "drop_block"


def require_thinking_settings(thinking, max_tokens, temperature, forces_tool):
    """Refuse the settings that Claude does not accept together with thinking."""
    mode = thinking["type"] if thinking else "disabled"
    require(mode in ("enabled", "adaptive", "between_tools", "disabled"), f"thinking: unknown type {mode!r}")
    if mode == "enabled":
        require_fields(thinking, "thinking", "type budget_tokens", "display")
        budget = thinking["budget_tokens"]
        require(budget >= LEAST_BUDGET, f"thinking.budget_tokens: Input should be at least {LEAST_BUDGET}")
        require(max_tokens > budget, "`max_tokens` must be greater than `thinking.budget_tokens`")
    elif thinking:
        require_fields(thinking, "thinking", "type", "block_binding display")
    if mode != "disabled":
        require(temperature in (None, 1), "`temperature` may only be set to 1 when thinking is enabled")
        require(not forces_tool, "Thinking may not be enabled when tool_choice forces tool use.")


def decode_image(media_type, data, place):
    """Return the bytes of a base64 image, if they are what its media type says."""
    require(media_type in IMAGE_MAGIC, f"{place}: media type should be one of {', '.join(IMAGE_MAGIC)}")
    try:
        image = base64.b64decode(data, validate=True)
    except ValueError:
        raise Refused(f"{place}: invalid base64 data") from None
    require(len(data) <= LARGEST_IMAGE, f"{place}: image exceeds 5 MB maximum")
    require(
        re.match(IMAGE_MAGIC[media_type], image, re.DOTALL),
        f"{place}: Image does not match the provided media type {media_type}",
    )
    return image
