"""The referral programme's records. The device lookup fails for accounts that have opted out."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool

ACCOUNT_FIELDS = ("email", "delivery_address", "card_fingerprint", "devices", "network")
ORDER_FIELDS = ("signed_up_on", "first_order_on", "total", "refunded")


def _require_claim(ctx: Context, claim_id: str) -> None:
    if claim_id != ctx.data["claim_id"]:
        raise ToolError(f"Unknown claim: {claim_id}")


def _account(ctx: Context, account_id: str) -> dict[str, Any]:
    if account_id not in ctx.data["accounts"]:
        raise ToolError(f"Unknown account: {account_id}")
    return dict(zip(ACCOUNT_FIELDS, ctx.data["accounts"][account_id], strict=True))


@tool
def get_claim(ctx: Context, claim_id: str) -> dict[str, object]:
    """Open a claim: the referrer's account, the friends' accounts and the date of filing."""
    _require_claim(ctx, claim_id)
    referrer, *friends = ctx.data["accounts"]
    return {"referrer_id": referrer, "friend_ids": friends, "filed_on": ctx.data["filed_on"]}


@tool
def get_programme_record(ctx: Context, account_id: str) -> dict[str, object]:
    """Pull a referrer's tier, past abuse findings and the dollars paid to them this year."""
    if account_id != next(iter(ctx.data["accounts"])):
        raise ToolError(f"Unknown referrer: {account_id}")
    return {name: ctx.data[name] for name in ("tier", "abuse_findings", "paid_this_year")}


@tool
def list_first_orders(ctx: Context, claim_id: str) -> dict[str, object]:
    """List each friend's sign-up date and first order. Its fields are null if they never ordered."""
    _require_claim(ctx, claim_id)
    _, *friends = ctx.data["accounts"]
    orders = (dict(zip(ORDER_FIELDS, order, strict=True)) for order in ctx.data["orders"])
    return dict(zip(friends, orders, strict=True))


@tool
def get_profile(ctx: Context, account_id: str) -> dict[str, object]:
    """Fetch one account's email address, delivery address and card fingerprint."""
    account = _account(ctx, account_id)
    return {name: account[name] for name in ("email", "delivery_address", "card_fingerprint")}


@tool
def list_devices(ctx: Context, account_id: str) -> dict[str, object]:
    """List the devices that one account has signed in from."""
    devices = _account(ctx, account_id)["devices"]
    if devices is None:
        raise ToolError(f"No device data: {account_id} has opted out of device tracking")
    return {"devices": devices}


@tool
def get_signup_networks(ctx: Context, claim_id: str) -> dict[str, object]:
    """Get the network from which each account on a claim signed up."""
    _require_claim(ctx, claim_id)
    return {account_id: _account(ctx, account_id)["network"] for account_id in ctx.data["accounts"]}
