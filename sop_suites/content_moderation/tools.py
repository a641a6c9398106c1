"""The forum's moderation console."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool

STRIKE_FIELDS = ("post_id", "rule", "issued_on", "points", "appeal_id")
SCAN_FIELDS = ("contact_details", "insult", "outside_links", "copies", "offers_sale")


def _columns(ctx: Context, key: str, given: str, *names: str) -> dict[str, Any]:
    if given != ctx.data[key]:
        raise ToolError(f"Unknown {key}: {given}")
    return {name: ctx.data[name] for name in names}


@tool
def get_report(ctx: Context, report_id: str) -> dict[str, object]:
    """Open a report: the post, the reason chosen and the number of members who reported it."""
    return _columns(ctx, "report_id", report_id, "post_id", "reported_as", "reporters")


@tool
def get_post(ctx: Context, post_id: str) -> dict[str, object]:
    """Open a post: its author, board, date and text."""
    return _columns(ctx, "post_id", post_id, "author_id", "board_id", "posted_on", "text")


@tool
def get_member(ctx: Context, member_id: str) -> dict[str, object]:
    """Look up the date on which a member joined, and their role."""
    return _columns(ctx, "author_id", member_id, "joined_on", "role")


@tool
def get_board(ctx: Context, board_id: str) -> dict[str, object]:
    """Look up whether a board is for general talk, for trading or for beginners."""
    return _columns(ctx, "board_id", board_id, "board_kind")


@tool
def scan_post(ctx: Context, post_id: str) -> dict[str, object]:
    """Scan a post for contact details, insults, outside links, copies and offers for sale."""
    return dict(zip(SCAN_FIELDS, _columns(ctx, "post_id", post_id, "scan")["scan"], strict=True))


@tool
def list_strikes(ctx: Context, member_id: str) -> dict[str, object]:
    """List every strike ever issued to a member, as it was issued, with the id of any appeal."""
    strikes = _columns(ctx, "author_id", member_id, "strikes")["strikes"]
    return {"strikes": [dict(zip(STRIKE_FIELDS, strike, strict=True)) for strike in strikes]}


@tool
def get_appeal(ctx: Context, appeal_id: str) -> dict[str, object]:
    """Look up the state of an appeal: overturned, reduced, rejected or pending."""
    if appeal_id not in ctx.data["appeals"]:
        raise ToolError(f"Unknown appeal_id: {appeal_id}")
    return {"state": ctx.data["appeals"][appeal_id]}
