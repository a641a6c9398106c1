"""What sets some models apart, as patterns that are searched for in a model's id.

The sources are the providers' docs and the model profiles of Pydantic AI. An id that no pattern names, such
as ``scripted``, is held to none of these rules.
"""

# Claude, on any platform.
ADAPTIVE_ONLY = r"claude-(opus-4-[78]|(opus|sonnet|fable|mythos)-5|haiku-5-5)(?!\d)"
ALWAYS_THINKING = r"claude-(opus-5-[56]|sonnet-5-6|fable-5|mythos-5)(?!\d)"
THINKS_BETWEEN_TOOLS = r"claude-sonnet-5-5(?!\d)"
BINDS_THINKING = r"claude-((opus|sonnet)-5-[56]|haiku-5-5|fable-5-[12]|mythos-5-2)(?!\d)"

# Bedrock's other models.
NO_THINKING_FIELD = r"amazon\.nova|meta\.llama|openai\.gpt-oss"

# Chat Completions. These refuse tools while they reason, which the first do unless told not to.
REASONS_BY_DEFAULT = r"^gpt-(5\.6|6)"
REASONS_ON_REQUEST = r"^gpt-5\.[45]"

# Other services behind Chat Completions.
DEEPSEEK = r"^deepseek-[^:]*$"
DEEPSEEK_THINKING = r"^deepseek-(reasoner|flash|v4)[^:]*$"
OLLAMA = r"^(?!ft:)[^/]+:"  # a name with a tag, such as qwen3:8b
SHOWS_REASONING = rf"gpt-oss|qwen3|{OLLAMA}"  # as on Groq and Ollama
GEMINI = r"^gemini-"

# These give calls no ids, and do not insist on getting their signatures back.
EARLY_GEMINI = r"gemini-[12]\b"
