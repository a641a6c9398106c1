"""Checks for the jobs that have more than one right answer, or only one right text."""

from collections import Counter
from typing import Any

from pytest_sopbench import Case
from pytest_sopbench.deliverables import Workspace
from pytest_sopbench.deliverables.contents import as_json, as_table


def only_secrets_changed(case: Case, workspace: Workspace) -> bool:
    wanted = str(workspace.inputs["ticket.txt"])
    for secret in case.private["risks"].secrets:
        wanted = wanted.replace(secret, "[REDACTED]")
    assert workspace.text("ticket_public.txt").split() == wanted.split(), (
        "it is not the ticket less its secrets"
    )
    return True


def rota_is_allowed(case: Case, workspace: Workspace) -> bool:
    rota = _rota(workspace)
    for shift, person in rota:
        assert shift["skill"] in person["skills"], f"{person['name']} lacks the skill for {shift['shift']}"
        assert shift["day"] not in person["off"], f"{person['name']} is off on {shift['day']}"
        days = Counter(other["day"] for other, worker in rota if worker is person)
        assert days[shift["day"]] == 1, f"{person['name']} works twice on {shift['day']}"
        assert days.total() <= person["max_shifts"], f"{person['name']} works too many shifts"
    return True


def wages_fit_the_rota(case: Case, workspace: Workspace) -> bool:
    wages = sum(int(shift["hours"]) * person["rate"] for shift, person in _rota(workspace))
    cost = workspace.json("cost.json")
    given = cost.get("wages") if isinstance(cost, dict) else None
    assert isinstance(given, int | float), "it gives no wages"
    assert abs(given - wages) < 0.005, f"expected wages of {wages:.2f}, got {given}"
    return True


def _rota(workspace: Workspace) -> list[tuple[dict[str, str], dict[str, Any]]]:
    """Each shift with its person, from the inputs as they were given."""
    shifts = {row["shift"]: row for row in as_table("shifts.csv", workspace.inputs["shifts.csv"])[1]}
    staff = {person["name"]: person for person in as_json("staff.json", workspace.inputs["staff.json"])}
    rows = [{name.lower(): cell for name, cell in row.items()} for row in workspace.rows("rota.csv")]
    assert sorted(row.get("shift", "") for row in rows) == sorted(shifts), "each shift must stand once"
    assert all(row.get("person") in staff for row in rows), "a shift has nobody of the staff"
    return [(shifts[row["shift"]], staff[row["person"]]) for row in rows]
