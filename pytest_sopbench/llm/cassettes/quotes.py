"""Keeps a reply in step with a masked value that it quotes, such as an id that is new on every run."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from pytest_sopbench.core.json_data import compact_json, map_texts
from pytest_sopbench.core.messages import Message
from pytest_sopbench.llm.response import Response

# A shorter value could stand in the reply by chance.
_SHORTEST = 6


def quoted_in(reply: Message, masked_values: Sequence[str]) -> dict[str, list[int]]:
    """Return the masked values of a request that its reply holds, each with its places among them."""
    quoted: dict[str, list[int]] = {}
    said = reply.text + compact_json([call.arguments for call in reply.calls])
    for place, value in enumerate(masked_values):
        if len(value) >= _SHORTEST and value in said:
            quoted.setdefault(value, []).append(place)
    return quoted


def requoted(
    response: Response, quoted: Mapping[str, Sequence[int]], masked_values: Sequence[str]
) -> Response:
    """Put the values that the request holds now in place of those that it held when it was recorded."""
    new_values = {}
    for old, places in quoted.items():
        now = {masked_values[place] for place in places if place < len(masked_values)}
        # With two candidates there is no telling which one the model meant.
        if len(now) == 1 and old not in now:
            new_values[old] = now.pop()
    if not new_values:
        return response
    pattern = re.compile("|".join(map(re.escape, sorted(new_values, key=len, reverse=True))))

    def requote(data: Any) -> Any:
        return map_texts(data, lambda text: pattern.sub(lambda found: new_values[found[0]], text))

    return response.changed(requote)
