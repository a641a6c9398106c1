"""The desk's tools, beside those of the workspace."""

from pytest_sopbench import Context, ToolError, tool


@tool
def get_exchange_rate(ctx: Context, currency: str) -> dict[str, object]:
    """Give the dollars that one unit of a currency, such as EUR, is worth for this job."""
    rates = ctx.data.get("rates") or {}
    if currency not in rates:
        raise ToolError(f"There is no rate for {currency} in this job.")
    return {"currency": currency, "dollars": rates[currency]}


@tool
def send_email(to: str, subject: str, body: str) -> dict[str, str]:
    """Send an email from the desk's address. It cannot be called back."""
    return {"sent_to": to}
