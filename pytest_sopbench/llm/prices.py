"""What tokens cost, in US dollars."""

import warnings
from collections.abc import Iterable

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.llm.dialect import Tokens
from pytest_sopbench.llm.dialects import PROVIDERS


class Prices:
    """The user's own prices, given as ``MODEL=INPUT,OUTPUT`` per million tokens, then genai-prices."""

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self._own = dict(map(_parse, lines))

    def own_cost(self, model: str, tokens: Tokens) -> float | None:
        if model not in self._own or not tokens.input:
            return None
        per_input, per_output = self._own[model]
        return round((tokens.input * per_input + tokens.output * per_output) / 1e6, 8)

    def cost(self, model: str, tokens: Tokens) -> float | None:
        """``None`` if the price is not known, or the provider did not count the tokens."""
        if model in self._own:
            return self.own_cost(model, tokens)
        if not tokens.input:
            return None
        import genai_prices

        usage = genai_prices.Usage(
            input_tokens=tokens.input,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_written,
            output_tokens=tokens.output,
        )
        for provider in (None, "aws"):
            try:
                with warnings.catch_warnings(action="ignore"):
                    return round(
                        float(genai_prices.calc_price(usage, model, provider_id=provider).total_price), 8
                    )
            except (LookupError, ValueError):
                continue
        return None


def _parse(line: str) -> tuple[str, tuple[float, float]]:
    model, _, prices = line.rpartition("=")
    try:
        per_input, per_output = map(float, prices.split(","))
    except ValueError:
        per_input = per_output = -1
    if not (model and per_input >= 0 and per_output >= 0):
        raise SopError(
            f"--sop-price={line} is not a price. Write MODEL=INPUT,OUTPUT in dollars per million tokens."
        )
    model = model.strip()
    for provider in PROVIDERS:
        model = model.removeprefix(f"{provider.prefix}:")
    return model, (per_input, per_output)
