"""The insurer's records."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool

POLICY = (
    "member_since",
    "term_start",
    "term_end",
    "basis",
    "deductible",
    "contents_limit",
    "endorsements",
    "postal_zone",
)
ITEM = ("category", "bought_on", "replacement_cost", "repair_quote", "proof_of_ownership")


def _require(kind: str, given: str, known: str) -> None:
    if given != known:
        raise ToolError(f"No {kind} has the number {given}.")


def _named(names: tuple[str, ...], values: list[Any]) -> dict[str, Any]:
    return dict(zip(names, values, strict=True))


@tool
def get_claim_file(ctx: Context, claim_id: str) -> dict[str, Any]:
    """What was taken down when the claim was made, with the policy and incident report numbers."""
    _require("claim", claim_id, ctx.data["claim_id"])
    facts = _named(("days_home_empty", "hospital_discharge", "recovered"), ctx.data["file"])
    return {"policy_number": ctx.data["policy_number"], "report_number": ctx.data["report_number"], **facts}


@tool
def get_policy(ctx: Context, policy_number: str) -> dict[str, Any]:
    """A policy's dates, valuation basis, deductible, limit, endorsements and postal zone."""
    _require("policy", policy_number, ctx.data["policy_number"])
    return _named(POLICY, ctx.data["policy"])


@tool
def get_premium_account(ctx: Context, policy_number: str) -> dict[str, Any]:
    """The last instalment due before the loss. ``paid_on`` is null if it was never paid."""
    _require("policy", policy_number, ctx.data["policy_number"])
    return _named(("due_on", "paid_on", "lapse_notice_sent"), ctx.data["premium"])


@tool
def get_claim_history(ctx: Context, policy_number: str) -> dict[str, Any]:
    """The earlier claims on a policy."""
    _require("policy", policy_number, ctx.data["policy_number"])
    return {"claims": [_named(("loss_date", "status"), claim) for claim in ctx.data["history"]]}


@tool
def get_incident_report(ctx: Context, report_number: str) -> dict[str, Any]:
    """The report of the fire service, the plumber or the police."""
    _require("report", report_number, ctx.data["report_number"])
    return dict(ctx.data["report"])


@tool
def get_weather(ctx: Context, postal_zone: str, day: str) -> dict[str, Any]:
    """The peak gust and the largest hail in a postal zone on a day, given as YYYY-MM-DD."""
    _require("postal zone", postal_zone, _named(POLICY, ctx.data["policy"])["postal_zone"])
    if day != ctx.data["loss_date"]:
        raise ToolError(f"No observations are held for {day}.")
    return _named(("peak_gust_mph", "hail_mm"), ctx.data["weather"])


@tool
def get_inventory(ctx: Context, claim_id: str) -> dict[str, Any]:
    """The items lost or damaged. ``repair_quote`` is null for an item that cannot be mended."""
    _require("claim", claim_id, ctx.data["claim_id"])
    return {"items": [_named(ITEM, item) for item in ctx.data["items"]]}
