"""The help desk's contacts, tickets, invoices and calendars."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool

CALENDARS = {
    "harbour": {"opens": "09:00", "closes": "17:00", "holidays": ["2025-05-05", "2025-05-26"]},
    "uplands": {"opens": "08:00", "closes": "18:00", "holidays": ["2025-05-08", "2025-05-09"]},
    "lakeside": {"opens": "10:00", "closes": "16:30", "holidays": ["2025-05-14", "2025-05-23"]},
}


def _record(ctx: Context, kind: str, given: str, key: str = "id") -> Any:
    record = ctx.data[kind]
    if not record or record[key] != given:
        raise ToolError(f"No {kind} found for {given}")
    return record


@tool
def find_contact(ctx: Context, address: str) -> dict[str, object]:
    """Find the account that an email address belongs to. The account_id is null if there is none."""
    account = ctx.data["account"]
    return {"account_id": account["id"] if account and address.lower() == ctx.data["sender"] else None}


@tool
def get_account(ctx: Context, account_id: str) -> dict[str, object]:
    """Look up an account's plan, hosting region and support desk."""
    return dict(_record(ctx, "account", account_id))


@tool
def get_ticket(ctx: Context, ticket_id: str) -> dict[str, object]:
    """Look up a ticket, such as TCK-1234: its account, status, queue and the times it was reopened."""
    return dict(_record(ctx, "ticket", ticket_id))


@tool
def get_service_status(ctx: Context, region: str) -> dict[str, object]:
    """Check whether the service is normal, degraded or down in an account's hosting region."""
    _record(ctx, "account", region, "region")
    return {"status": ctx.data["service"]}


@tool
def get_invoice(ctx: Context, invoice_id: str) -> dict[str, object]:
    """Look up the amount of an invoice, such as INV-12345."""
    return dict(_record(ctx, "invoice", invoice_id))


@tool
def get_calendar(desk: str) -> dict[str, object]:
    """Get a support desk's opening time, closing time and holidays."""
    if desk not in CALENDARS:
        raise ToolError(f"No desk found for {desk}")
    return dict(CALENDARS[desk])
