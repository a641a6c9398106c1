"""The shapes of well-known keys.

A recording numbers the keys that a request holds, and a replay's report is searched for keys too. So these
come from no library: its next release would renumber recordings, and every replay would have to import it.
For the same reason neither pattern may change. New shapes need a third, which is numbered after them.
"""

import re

# A look behind the first letter stands for \b, with which the search would be tried at every position.
PROVIDER_KEYS = re.compile(
    r"s(?<!\ws)k-[\w-]{20,}|A(?<!\wA)(?:[KS]IA[0-9A-Z]{16}\b|Iza[\w-]{35}|BSK[\w+/=]{40,})"
)

# Only shapes with a mark of their own: a rule such as "32 hex digits" would take a user's ids for keys.
_OTHERS = {
    "a provider's, after a line break in JSON": (
        r"s(?<=\\[nrt]s)k-[\w-]{20,}|A(?<=\\[nrt]A)(?:[KS]IA[0-9A-Z]{16}\b|Iza[\w-]{35}|BSK[\w+/=]{40,})"
    ),
    "Azure Storage": r"AccountKey=[A-Za-z0-9+/]{86}==",
    "Databricks": r"dapi[0-9a-f]{32}",
    "DigitalOcean": r"do[opr]_v1_[0-9a-f]{64}",
    "GitHub": r"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{40,}",
    "GitLab": r"gl(?:pat|dt|rt|ft|ptt|cbt|imt|oas|soat|agent)-[\w-]{20,}(?:\.\w+)*",
    "Google OAuth": r"ya29\.[\w.-]{30,}[\w-]|GOCSPX-[\w-]{28}",
    "Groq": r"gsk_[A-Za-z0-9]{48,}",
    "Hugging Face": r"hf_[A-Za-z0-9]{34,}",
    "JSON Web Token": r"eyJ[\w-]{10,2000}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    "LangSmith": r"lsv2_(?:pt|sk)_\w{32,}",
    "npm": r"npm_[A-Za-z0-9]{36,}",
    "Perplexity": r"pplx-[A-Za-z0-9]{40,}",
    "private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s\\+/=]{40,}-----END [A-Z ]*PRIVATE KEY-----",
    "PyPI": r"pypi-AgE[\w-]{50,}",
    "SendGrid": r"SG\.[\w-]{22}\.[\w-]{43}",
    "Shopify": r"shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32}",
    "Slack": r"xox[abeoprs]-\d[\w-]{15,}|xapp-\d-[\w-]{20,}",
    "Slack's webhooks": r"T[A-Z0-9]{8,12}/B[A-Z0-9]{8,12}/[A-Za-z0-9]{24}\b",
    "Square": r"sq0(?:atp|csp)-[\w-]{22,}",
    "Stripe": r"sk_(?:live|test)_[A-Za-z0-9]{24,}|rk_(?:live|test)_[A-Za-z0-9]{24,}|whsec_[A-Za-z0-9]{32,}",
    "Telegram": r":(?<=\d{8}:)AA[\w-]{33}",
    "xAI": r"xai-[A-Za-z0-9]{60,}",
}
OTHER_KEYS = re.compile("|".join(_OTHERS.values()))

_SHORTEST_KEY = 20
# Turns each byte into a space or an x, so that a long word can be found by a plain search.
_WORDS_AS_XS = bytes(ord(" " if chr(byte) in ' "' else "x") for byte in range(256))


def holds_a_key(text: str) -> bool:
    """Whether either pattern matches. Any key but a private one lies within one long word."""
    if "PRIVATE KEY" not in text:
        if b"x" * _SHORTEST_KEY not in text.encode(errors="replace").translate(_WORDS_AS_XS):
            return False
        words = text.replace('"', " ").split()
        text = " ".join([word for word in words if len(word) >= _SHORTEST_KEY])
    return bool(OTHER_KEYS.search(text) or PROVIDER_KEYS.search(text))
