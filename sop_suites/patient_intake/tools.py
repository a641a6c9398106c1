"""The clinic's records, and its links to insurers and pharmacies."""

from typing import Any

from pytest_sopbench import Context, ToolError, tool

ITEMS = ("systolic", "smoking", "chronic_conditions", "admissions")


def _record(ctx: Context, patient_id: str, name: str) -> Any:
    if patient_id != ctx.data["patient_id"]:
        raise ToolError(f"No patient has the id {patient_id}")
    return ctx.data[name]


@tool
def get_registration(ctx: Context, patient_id: str) -> dict[str, object]:
    """Retrieve a patient's date of birth, insurance policy numbers and nominated pharmacy."""
    born = _record(ctx, patient_id, "born")
    primary, secondary, nominee = (ctx.data[name] or {} for name in ("primary", "secondary", "nominee"))
    return {
        "date_of_birth": born,
        "primary_policy": primary.get("id"),
        "secondary_policy": secondary.get("id"),
        "pharmacy_id": nominee.get("id"),
    }


@tool
def check_policy(ctx: Context, policy_number: str) -> dict[str, object]:
    """Ask the insurer for a policy's dates and plan, and whether the clinic is in its network."""
    for policy in (ctx.data["primary"], ctx.data["secondary"]):
        if policy and policy["id"] == policy_number:
            return dict(policy)
    raise ToolError(f"No policy has the number {policy_number}")


@tool
def get_referral(ctx: Context, patient_id: str) -> dict[str, object]:
    """Retrieve a patient's specialist referral, which is null if none is on file."""
    return {"referral": _record(ctx, patient_id, "referral")}


@tool
def list_medications(ctx: Context, patient_id: str) -> dict[str, object]:
    """List a patient's medications, past and present: their stop dates, and any special properties."""
    return {
        "medications": [
            {"name": name, "properties": properties, "stop_date": stop}
            for name, properties, stop in _record(ctx, patient_id, "medications")
        ]
    }


@tool
def get_pharmacy(ctx: Context, pharmacy_id: str) -> dict[str, object]:
    """Look up whether a pharmacy has closed, is mail-order, and has cold storage."""
    nominee = ctx.data["nominee"]
    if not nominee or nominee["id"] != pharmacy_id:
        raise ToolError(f"No pharmacy has the id {pharmacy_id}")
    return dict(nominee)


@tool
def get_questionnaire(ctx: Context, patient_id: str) -> dict[str, object]:
    """Retrieve a patient's pre-visit questionnaire. Unanswered items are null."""
    return dict(zip(ITEMS, _record(ctx, patient_id, "questionnaire"), strict=True))


@tool
def get_last_chart(ctx: Context, patient_id: str) -> dict[str, object]:
    """Retrieve the chart of a patient's last visit, which is null for a new patient."""
    chart = _record(ctx, patient_id, "chart")
    return {"chart": chart and dict(zip(("seen_on", *ITEMS), chart, strict=True))}
