"""The registers, lists and files that a reviewer consults."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool

KINDS = {"P": "person", "C": "company", "L": "listed_company", "U": "undisclosed"}


def _match(ctx: Context, field: str, given: str) -> None:
    if ctx.data[field] != given:
        raise ToolError(f"{field} {given} was not found.")


@tool
def get_application_file(ctx: Context, application_id: str) -> dict[str, Any]:
    """What the applicant declared, and the entity id under which its shareholders are registered."""
    _match(ctx, "application_id", application_id)
    fields = ("legal_form", "activities", "country", "monthly_volume", "managing_official")
    return {
        "entity_id": next(iter(ctx.data["registers"])),
        **dict(zip(fields, ctx.data["file"], strict=True)),
    }


@tool
def query_registry(ctx: Context, registration_number: str) -> dict[str, Any]:
    """A company's registered name and status."""
    _match(ctx, "registration_number", registration_number)
    if ctx.data["status"] is None:
        raise ToolError("The companies registry is closed for maintenance until further notice.")
    return {"registered_name": ctx.data["registered_name"], "status": ctx.data["status"]}


@tool
def get_shareholders(ctx: Context, entity_id: str) -> dict[str, Any]:
    """The direct holders of one company, with their percentages."""
    if entity_id not in ctx.data["registers"]:
        raise ToolError(f"No register of shareholders is kept for {entity_id}.")
    holders = ctx.data["registers"][entity_id].items()
    return {"holders": [{"id": each, "kind": KINDS[each[0]], "percent": share} for each, share in holders]}


@tool
def screen_individuals(ctx: Context, person_ids: list[str]) -> dict[str, Any]:
    """Sanctions alerts and public offices for each person. ``left_on`` is null while an office is held."""
    if unknown := [each for each in person_ids if each not in ctx.data["people"]]:
        raise ToolError(f"These are not known individuals: {', '.join(unknown)}")
    return {
        each: {
            "birth_year": ctx.data["people"][each][0],
            "sanctions_alert": ctx.data["alerts"].get(each),
            "public_office": ctx.data["offices"].get(each),
        }
        for each in person_ids
    }


@tool
def list_documents(ctx: Context, application_id: str) -> dict[str, Any]:
    """Every document on file for an application."""
    _match(ctx, "application_id", application_id)
    identities = [
        {"type": "identity", "person_id": each, "expires_on": expiry}
        for each, (_, expiry) in ctx.data["people"].items()
        if expiry
    ]
    return {"documents": identities + [{"type": kind, **facts} for kind, facts in ctx.data["papers"].items()]}


@tool
def get_country_rating(country: str) -> dict[str, Any]:
    """The firm's risk rating of a country."""
    ratings = {
        "Aldoria": "low",
        "Brevany": "low",
        "Corvessa": "medium",
        "Drumark": "medium",
        "Eskarn": "high",
    }
    if country not in ratings:
        raise ToolError(f"{country} is not a rated country.")
    return {"country": country, "rating": ratings[country]}


@tool
def get_earlier_dealings(ctx: Context, registration_number: str) -> dict[str, Any]:
    """Accounts that the company once held with the firm."""
    _match(ctx, "registration_number", registration_number)
    return {"closed_accounts": [{"closed_on": day, "reason": reason} for day, reason in ctx.data["closures"]]}
