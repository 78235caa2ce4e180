"""The price of a model call, from the user's table or the price library."""

from collections.abc import Mapping

from pydantic import Field

from doggedly.model.agents import Usage
from doggedly.model.base import ConfigModel

SEARCH_USD = 0.01
"""What Anthropic and OpenAI charge for one web search, besides its tokens."""


class Price(ConfigModel):
    """US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    """The price of input, if left out."""
    cache_write: float | None = Field(default=None, ge=0)
    """The price of input, if left out."""
    search: float = Field(default=SEARCH_USD, ge=0)
    """US dollars for one web search."""


def price(
    model: str, usage: Usage, table: Mapping[str, Price], *, hour_cache_tokens: int = 0, searches: int = 0
) -> float | None:
    """The longest key of `table` that is part of the model's name applies. None means that no price is known."""
    if keys := [key for key in table if key.lower() in model.lower()]:
        rates = table[max(keys, key=len)]
        return (
            usage.input_tokens * rates.input
            + usage.output_tokens * rates.output
            + usage.cache_read_tokens * (rates.input if rates.cache_read is None else rates.cache_read)
            + usage.cache_write_tokens * (rates.input if rates.cache_write is None else rates.cache_write)
        ) / 1e6 + searches * rates.search

    import genai_prices  # Slow to import, and checking a task file does not need it.

    tokens = genai_prices.Usage(
        input_tokens=usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        cache_write_1h_tokens=min(hour_cache_tokens, usage.cache_write_tokens),
    )
    try:
        return float(genai_prices.calc_price(tokens, model).total_price) + searches * SEARCH_USD
    except LookupError:
        return None
