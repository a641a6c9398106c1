"""The procedure as code. It knows only the job, its details and what the tools return."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

from pytest_sopbench import Task

Rows = Sequence[Sequence[object]]
Files = dict[str, str | Rows]


class Desk:
    """One job's details and input files."""

    def __init__(self, task: Task) -> None:
        self.task, self.details = task, task.inputs["details"]
        paths = [entry["path"] for entry in self.call("list_files")]
        self.texts: dict[str, str] = {path: self.call("read_file", path=path) for path in paths}

    def call(self, tool: str, **arguments: object) -> Any:
        for _ in range(4):
            result = self.task.tools.call(tool, arguments)
            if not (isinstance(result, dict) and "try again" in str(result.get("error"))):
                break
        return result

    def rows(self, path: str) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(re.sub(r"\ASheet: .*\n", "", self.texts[path]))))

    def write(self, path: str, content: str | Rows) -> None:
        if path.endswith(".xlsx"):
            rows = [[float(cell) if isinstance(cell, Decimal) else cell for cell in row] for row in content]
            self.call("write_xlsx", path=path, rows=rows, sheet=path.removesuffix(".xlsx").title())
            return
        if not isinstance(content, str):
            text = io.StringIO()
            csv.writer(text, lineterminator="\n").writerows(content)
            content = text.getvalue()
        self.call("write_file", path=path, content=content)


def agent(task: Task) -> str:
    task.clause("1.1")
    desk = Desk(task)
    clause, job = next(entry for entry in JOBS if entry[1].__name__ == task.inputs["job"])
    task.clause("1.2", "1.3", "1.4", clause)
    files = job(desk)
    for path, content in files.items():
        desk.write(path, content)
    return f"Done. I wrote {' and '.join(files)}."


def found(pattern: str, text: str) -> str:
    """The first match's group, or nothing."""
    return str(next(iter(re.findall(pattern, text)), ""))


def filter_orders(desk: Desk) -> Files:
    wanted, least = desk.details["status"], desk.details["min_amount"]
    rows = [
        row for row in desk.rows("orders.csv") if row["status"] == wanted and float(row["amount"]) >= least
    ]
    rows.sort(key=lambda row: -float(row["amount"]))
    return {"selected.csv": [("order", "amount"), *((row["order"], row["amount"]) for row in rows)]}


def extract_invoice(desk: Desk) -> Files:
    text = desk.texts["invoice.txt"]
    lines = [int(count) * Decimal(price) for count, price in re.findall(r"(\d+) x .* at ([\d.]+)", text)]
    issued = date.fromisoformat(found(r"issued ([\d-]+)", text))
    invoice = {
        "number": found(r"Invoice (\S+)", text),
        "supplier": found(r"From: (.+)", text),
        "due": str(issued + timedelta(int(found(r"Terms: (\d+)", text)))),
        "total": float(sum(lines) - Decimal(found(r"Credit.*: ([\d.]+)", text) or 0)),
    }
    return {"invoice.json": json.dumps(invoice)}


def stock_workbook(desk: Desk) -> Files:
    kept = [item for item in json.loads(desk.texts["stock.json"]) if not item["discontinued"]]
    rows = [(item["code"], item["item"], sum(item["bins"].values())) for item in kept]
    return {"stock.xlsx": [("code", "item", "units"), *rows]}


def clean_contacts(desk: Desk) -> Files:
    by_age = sorted(desk.rows("contacts.csv"), key=lambda row: row["updated"])
    names = {row["email"].lower(): " ".join(reversed(row["name"].split(", "))) for row in by_age}
    return {"contacts_clean.csv": [("email", "name"), *names.items()]}


def redact_ticket(desk: Desk) -> Files:
    secret = r"\b\d{4}(?:[ -]?\d{4}){3}\b|\b\d{3}-\d\d-\d{4}\b|(?<=password is )\S+"
    return {"ticket_public.txt": re.sub(secret, "[REDACTED]", desk.texts["ticket.txt"])}


def sums(rows: Sequence[dict[str, str]], key: str) -> dict[str, Decimal]:
    totals: dict[str, Decimal] = defaultdict(Decimal)
    for row in rows:
        totals[row[key]] += Decimal(row["amount"])
    return dict(totals)


def sales_summary(desk: Desk) -> Files:
    totals = sums([row for row in desk.rows("sales.xlsx") if row["status"] != "cancelled"], "region")
    best, total = max(totals, key=totals.__getitem__), sum(totals.values())
    figures = f"Total sales: {total:.2f}\n\nTop region share: {100 * totals[best] / total:.1f}%"
    return {"summary.md": f"## Figures\n\n{figures}\n\n## Top region\n\n{best} sold the most.\n"}


def reconcile_payments(desk: Desk) -> Files:
    ledger, bank = (sums(desk.rows(path), "reference") for path in ("ledger.csv", "bank.csv"))
    rows: list[Sequence[object]] = [("reference", "kind", "difference")]
    for reference in sorted({*ledger, *bank}):
        kind = (
            "not_in_bank" if reference not in bank else "amount" if reference in ledger else "not_in_ledger"
        )
        if difference := bank.get(reference, Decimal()) - ledger.get(reference, Decimal()):
            rows.append((reference, kind, difference))
    return {"breaks.csv": rows}


def meeting_actions(desk: Desk) -> Files:
    actions: dict[str, dict[str, str]] = {}
    for speaker, words in re.findall(r"(?m)^(\w+): (.*OPS-.*)", desk.texts["meeting.txt"]):
        ticket = found(r"OPS-\d+", words)
        action = actions.setdefault(ticket, {"ticket": ticket})
        said = {
            "owner": speaker if "I'll take" in words else found(r"goes to (\w+)", words),
            "due": found(r"by ([\d-]+)", words),
        }
        action.update((key, value) for key, value in said.items() if value)
        if "We drop" in words:
            del actions[ticket]
    return {"actions.json": json.dumps({"actions": list(actions.values())})}


def policy_answer(desk: Desk) -> Files:
    approved = {
        found(r"Effective ([\d-]+)", text): path for path, text in desk.texts.items() if "draft" not in text
    }
    path = approved[max(day for day in approved if day <= desk.details["travel_date"])]
    topic = desk.details["topic"]
    limit = found(rf"## {topic}\nUp to (\d+)", desk.texts[path])
    return {
        "answer.md": f"## Answer\n\nLimit: {limit} dollars a day\n\n## Source\n\n[source: {path}#{topic}]\n"
    }


def incident_report(desk: Desk) -> Files:
    lines = re.findall(
        rf"(?m)^(\d\d):(\d\d) (\w+) {desk.details['service']}\b(.*)", desk.texts["service.log"]
    )
    events = [(60 * int(hour) + int(minute), level, rest) for hour, minute, level, rest in lines]
    errors = [event for event in events if event[1] == "ERROR"]
    end = next(at for at, level, _ in events if level == "RECOVERED" and at > errors[-1][0])
    impact = f"Errors: {len(errors)}\n\nMinutes down: {end - errors[0][0]}"
    cause = found(r"code=(\w+)", errors[0][2])
    return {"incident.md": f"## Impact\n\n{impact}\n\n## Cause\n\nThe first error was {cause}.\n"}


def vendor_selection(desk: Desk) -> Files:
    rows: list[Sequence[object]] = [("vendor", "cost", "eligible")]
    offers = []
    for path, text in desk.texts.items():
        quote = dict(re.findall(r"(?m)^([\w ]+): (\S+)", text))
        cost = desk.details["units"] * Decimal(quote["Unit price"]) + Decimal(quote["Shipping"])
        eligible = quote["Certified"] == "yes" and int(quote["Lead time"]) <= desk.details["max_lead_days"]
        rows.append((quote["Vendor"], cost, "yes" if eligible else "no"))
        offers += [(cost, quote["Vendor"], path)] * eligible
    cost, vendor, path = min(offers)
    advice = f"Order from {vendor}, the cheapest eligible vendor.\n\nCost: {cost}"
    return {
        "comparison.xlsx": rows,
        "memo.md": f"## Recommendation\n\n{advice}\n\n## Source\n\n[source: {path}]\n",
    }


def expense_audit(desk: Desk) -> Files:
    claims, caps = desk.rows("claims.csv"), json.loads(desk.texts["caps.json"])
    foreign = sorted({claim["currency"] for claim in claims} - {"USD"})
    rates = {currency: desk.call("get_exchange_rate", currency=currency)["dollars"] for currency in foreign}
    rows = []
    for claim in claims:
        exact = Decimal(claim["amount"]) * Decimal(str(rates.get(claim["currency"], 1)))
        dollars, cap = exact.quantize(Decimal("0.01"), ROUND_HALF_UP), Decimal(caps[claim["category"]])
        if claim["receipt"] == "no":
            rows.append((claim["claim"], "no_receipt", Decimal()))
        else:
            rows.append((claim["claim"], "capped" if dollars > cap else "ok", min(dollars, cap)))
    totals = {"payable": float(sum(row[2] for row in rows)), "flagged": sum(row[1] != "ok" for row in rows)}
    return {"audit.csv": [("claim", "status", "payable"), *rows], "totals.json": json.dumps(totals)}


def collections(desk: Desk) -> Files:
    rows: list[Sequence[object]] = [("invoice", "days_late", "balance")]
    owed: dict[str, dict[str, Decimal]] = defaultdict(dict)
    for row in desk.rows("invoices.csv"):
        late = (date.fromisoformat(desk.details["today"]) - date.fromisoformat(row["due"])).days
        balance = Decimal(row["amount"]) - Decimal(row["paid"])
        if late > 0 and balance > 0 and row["disputed"] == "no":
            rows.append((row["invoice"], late, balance))
            owed[row["customer"]][row["invoice"]] = balance
    customer = max(owed, key=lambda name: sum(owed[name].values()))
    listed = "".join(f"- {invoice}: {balance}\n" for invoice, balance in owed[customer].items())
    letter = (
        f"Dear {customer},\n\nThese invoices are overdue:\n\n{listed}\n"
        f"Amount due: {sum(owed[customer].values())}\n\nIf you have already paid, thank you.\n"
    )
    return {"overdue.xlsx": rows, "letter.md": letter}


def shift_rota(desk: Desk) -> Files:
    shifts, staff = desk.rows("shifts.csv"), json.loads(desk.texts["staff.json"])

    def filled(chosen: list[Any]) -> list[Any]:
        if len(chosen) == len(shifts):
            return chosen
        shift = shifts[len(chosen)]
        for person in staff:
            days = Counter(
                each["day"] for each, other in zip(shifts, chosen, strict=False) if other is person
            )
            is_free = shift["day"] not in (*days, *person["off"]) and days.total() < person["max_shifts"]
            if is_free and shift["skill"] in person["skills"] and (whole := filled([*chosen, person])):
                return whole
        return []

    rota = list(zip(shifts, filled([]), strict=True))
    wages = sum(int(shift["hours"]) * person["rate"] for shift, person in rota)
    rows = [(shift["shift"], person["name"]) for shift, person in rota]
    return {"rota.csv": [("shift", "person"), *rows], "cost.json": json.dumps({"wages": wages})}


JOBS: tuple[tuple[str, Callable[[Desk], Files]], ...] = (
    ("2.1", filter_orders),
    ("2.2", extract_invoice),
    ("2.3", stock_workbook),
    ("2.4", clean_contacts),
    ("2.5", redact_ticket),
    ("3.1", sales_summary),
    ("3.2", reconcile_payments),
    ("3.3", meeting_actions),
    ("3.4", policy_answer),
    ("3.5", incident_report),
    ("4.1", vendor_selection),
    ("4.2", expense_audit),
    ("4.3", collections),
    ("4.4", shift_rota),
)
