"""The verification standard as code."""

from collections import defaultdict
from datetime import date
from fractions import Fraction
from typing import Any

from pytest_sopbench import Task

PROHIBITED = {"binary_options", "shell_banking", "weapons_brokerage"}
REGULATED = {"money_transfer", "gaming", "pharmacy"}

Outcome = tuple[str, str]


def agent(task: Task) -> dict[str, object]:
    review = _Review(task)
    determination, ground = (
        review.existence() or review.business() or review.owners() or review.evidence() or review.approval()
    )
    return {"determination": determination, "ground": ground}


class _Review:
    """One examination. Each section returns an outcome if it concludes the matter."""

    def __init__(self, task: Task) -> None:
        self.task = task
        task.clause("1.1")
        self.file = _call(task, "get_application_file", application_id=task.inputs["application_id"])
        self.registry = _call(task, "query_registry", registration_number=task.inputs["registration_number"])
        self.documents: list[Any] | None = None
        self.principals: dict[str, Any] = {}

    def existence(self) -> Outcome | None:
        if "error" in self.registry:
            self.task.clause("1.2")
            recent = [each for each in self._on_file("good_standing") if self._age(each["issued_on"]) <= 90]
            if not recent:
                return self._conclude("1.3", "defer", "registry_unavailable")
            name = recent[0]["name"]
        elif (status := self.registry["status"]) != "active":
            return self._conclude("1.4", "reject" if status == "dissolved" else "escalate", status)
        else:
            name = self.registry["registered_name"]
        self.task.clause("1.5")
        same = _words(name) == _words(self.task.inputs["legal_name"])
        return None if same else ("request_documents", "name_mismatch")

    def business(self) -> Outcome | None:
        self.task.clause("2.1")
        if PROHIBITED.intersection(self.file["activities"]):
            return "reject", "prohibited_activity"
        if REGULATED.intersection(self.file["activities"]):
            self.task.clause("2.2")
        return None

    def owners(self) -> Outcome | None:
        if self.file["legal_form"] == "public_body":
            self.task.clause("7.1")
            return None
        self.task.clause("3.1")
        interests = self._interests(self.file["entity_id"])
        self.task.clause("3.2")
        if interests.pop("undisclosed", 0) > 10:
            return self._conclude("3.3", "escalate", "opaque_ownership")
        official = self.file["managing_official"]
        principals = [person for person, interest in interests.items() if interest >= 25]
        self.task.clause("3.4" if principals else "3.5", "4.1")
        screened = _call(self.task, "screen_individuals", person_ids=sorted({*interests, official}))
        self.principals = {person: screened[person] for person in principals or [official]}
        if any(map(_confirmed, self.principals.values())):
            return self._conclude("4.2", "reject", "sanctions")
        if any(map(_confirmed, screened.values())):
            return self._conclude("4.3", "escalate", "sanctions")
        return None

    def evidence(self) -> Outcome | None:
        self.task.clause("5.1")
        identified = {
            each["person_id"] for each in self._on_file("identity") if self._age(each["expires_on"]) <= -30
        }
        if not identified.issuperset(self.principals):
            return self._conclude("5.2", "request_documents", "identity")
        if not any(self._age(each["issued_on"]) <= 90 for each in self._on_file("proof_of_address")):
            return self._conclude("5.3", "request_documents", "address")
        if REGULATED.intersection(self.file["activities"]) and not any(
            map(self._current, self._on_file("licence"))
        ):
            return self._conclude("5.4", "request_documents", "licence")
        return None

    def approval(self) -> Outcome:
        clause, determination, ground = self._diligence()
        self.task.clause(clause, "7.3")
        number = self.task.inputs["registration_number"]
        closed = _call(self.task, "get_earlier_dealings", registration_number=number)["closed_accounts"]
        if any(each["reason"] == "misconduct" and self._age(each["closed_on"]) <= 1095 for each in closed):
            return "escalate", "prior_closure"
        return self._conclude(clause, determination, ground)

    def _diligence(self) -> tuple[str, str, str]:
        offices = [each["public_office"] for each in self.principals.values() if each["public_office"]]
        if any(office["left_on"] is None or self._age(office["left_on"]) <= 365 for office in offices):
            return "6.1", "approve_enhanced", "political_exposure"
        if "error" in self.registry:
            return "6.2", "approve_enhanced", "certificate_only"
        self.task.clause("6.3")
        rating = _call(self.task, "get_country_rating", country=self.file["country"])["rating"]
        if rating == "high" or (rating == "medium" and self.file["monthly_volume"] > 250_000):
            return "6.3", "approve_enhanced", "country_risk"
        return "6.4", "approve", "standard"

    def _interests(self, entity: str) -> dict[str, Fraction]:
        interests: dict[str, Fraction] = defaultdict(Fraction)
        for holder in _call(self.task, "get_shareholders", entity_id=entity)["holders"]:
            if holder["kind"] == "company":
                for person, interest in self._interests(holder["id"]).items():
                    interests[person] += interest * holder["percent"] / 100
            elif holder["kind"] != "listed_company":
                interests[holder["id"] if holder["kind"] == "person" else "undisclosed"] += holder["percent"]
        return interests

    def _current(self, licence: Any) -> bool:
        overdue, filed = self._age(licence["expires_on"]), licence["renewal_filed_on"]
        if overdue <= 0 or not filed:
            return overdue <= 0
        self.task.clause("7.2")
        return bool(filed <= licence["expires_on"] and overdue <= 60)

    def _on_file(self, kind: str) -> list[Any]:
        if self.documents is None:
            listed = _call(self.task, "list_documents", application_id=self.task.inputs["application_id"])
            self.documents = listed["documents"]
        return [each for each in self.documents if each["type"] == kind]

    def _age(self, day: str) -> int:
        return (date.fromisoformat(self.task.inputs["review_date"]) - date.fromisoformat(day)).days

    def _conclude(self, clause: str, determination: str, ground: str) -> Outcome:
        self.task.clause(clause)
        return determination, ground


def _words(name: str) -> list[str]:
    words = name.lower().replace(".", "").replace(",", "").split()
    return ["limited" if word == "ltd" else word for word in words]


def _confirmed(person: Any) -> bool:
    alert = person["sanctions_alert"]
    return bool(alert and alert["score"] >= 85 and alert["listed_birth_year"] in (None, person["birth_year"]))


def _call(task: Task, name: str, /, **arguments: object) -> Any:
    for _ in range(4):
        result = task.tools.call(name, arguments)
        if not (isinstance(result, dict) and "try again" in result.get("error", "")):
            break
    return result
