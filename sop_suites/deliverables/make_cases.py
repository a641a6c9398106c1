"""220 tasks of 14 kinds. Each maker knows its answer from how it built the inputs, not from the reference."""

from collections.abc import Iterator
from random import Random

from . import combined, scenarios, single

LEVELS = (
    (
        "L1",
        16,
        (
            single.filter_orders,
            single.extract_invoice,
            single.stock_workbook,
            single.clean_contacts,
            single.redact_ticket,
        ),
    ),
    (
        "L2",
        16,
        (
            combined.sales_summary,
            combined.reconcile_payments,
            combined.meeting_actions,
            combined.policy_answer,
            combined.incident_report,
        ),
    ),
    (
        "L3",
        15,
        (scenarios.vendor_selection, scenarios.expense_audit, scenarios.collections, scenarios.shift_rota),
    ),
)


def rows(rng: Random) -> Iterator[dict[str, object]]:
    for level, count, makers in LEVELS:
        for make in makers:
            for number in range(1, count + 1):
                draft = make(rng)
                named = sorted({check["file"] for check in draft.checks})
                yield {
                    "task": f"{make.__name__}-{number:02}",
                    "level": level,
                    "job": make.__name__,
                    **vars(draft),
                    "risks": {**draft.risks, "only_files": named},
                }
