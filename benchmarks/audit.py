"""Audit ten times as many logged conversations, and compare the time and the memory.

The conversations are made up. Each has a 2 KB procedure, two turns of the user and four replies, and one in
ten refunds without a look-up. They are logged as message lists, and as OpenTelemetry spans with no
conversation id, 50 conversations at a time.
"""

import json
import sys
from pathlib import Path

from harness import ROOT, Command, Environment, Row, folders, options, ratio, report, say

SOP = "1. Look the order up.\n2. Refund it after a yes.\n" + "Be brief, exact and polite at all times.\n" * 48
RULES = """\
agent_tools = ["get_order", "issue_refund"]
[[rules]]
call = "issue_refund"
after = ["get_order", { user_says = "yes" }]
at_most = 1
[[rules]]
says = "5 to 7 days"
[[rules]]
never_says = ["voucher", { regex = '\\d{16}' }]
"""
AT_A_TIME = 50


def conversation(number):
    order = {"order_id": f"A{number}"}

    def call(tool, result):
        key, function = f"call_{tool}_{number}", {"name": tool, "arguments": json.dumps(order)}
        yield {"role": "assistant", "tool_calls": [{"id": key, "type": "function", "function": function}]}
        yield {"role": "tool", "tool_call_id": key, "content": json.dumps(order | result)}

    return [
        {"role": "system", "content": SOP},
        {"role": "user", "content": f"Please refund order A{number}. It came broken."},
        *call("get_order" if number % 10 else "get_weather", {"status": "delivered", "total": number}),
        {"role": "assistant", "content": "I am sorry to hear that. Shall I refund it in full?"},
        {"role": "user", "content": "Yes, please."},
        *call("issue_refund", {"refunded": True}),
        {"role": "assistant", "content": "That is done. The money takes 5 to 7 days."},
    ]


def message_lists(size):
    for number in range(size):
        yield {"id": number, "messages": conversation(number)}


def with_parts(turn):
    parts = [{"type": "text", "content": turn.get("content")}]
    if turn["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": turn["tool_call_id"], "response": turn["content"]}]
    for call in turn.get("tool_calls", ()):
        parts = [{"type": "tool_call", "id": call["id"], **call["function"]}]
    return {"role": turn["role"], "parts": parts}


def spans(size):
    for first in range(0, size, AT_A_TIME):
        numbers = range(first, min(first + AT_A_TIME, size))
        batch = {number: list(map(with_parts, conversation(number))) for number in numbers}
        for reply in (2, 4, 6, 8):
            for number, turns in batch.items():
                attributes = {
                    "gen_ai.operation.name": "chat",
                    "gen_ai.input.messages": json.dumps(turns[:reply]),
                    "gen_ai.output.messages": json.dumps([turns[reply]]),
                }
                span = {
                    "traceId": f"{number:031x}{reply}",
                    "spanId": f"{number:015x}{reply}",
                    "startTimeUnixNano": str((first + reply) * 10**9),
                    "attributes": [
                        {"key": key, "value": {"stringValue": text}} for key, text in attributes.items()
                    ],
                }
                yield {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


def audit(folder, records, size):
    say(f"{size:,} conversations as {records.__name__}")
    with (folder / "log.jsonl").open("w", encoding="utf-8") as log:
        log.writelines(json.dumps(record) + "\n" for record in records(size))
    environment = Environment(Path(sys.prefix), {"PYTHONPATH": str(ROOT)})
    arguments = ("-m", "pytest_sopbench.cli", "audit", ".", "log.jsonl", "--json=audit.json")
    cost = Command(environment, folder, arguments, "FAILED: ", status=1).run({})
    # Only the head is read: a process that is started later would count this one's memory as its own.
    with (folder / "audit.json").open(encoding="utf-8") as written:
        summary = json.loads(next(line for line in written if '"passed":' in line))
    wrong = len(range(0, size, 10))
    if (summary["passed"], summary["wrong"], summary["error"]) != (size - wrong, wrong, 0):
        raise SystemExit(f"The audit's counts are wrong: {summary}")
    return cost, (folder / "log.jsonl").stat().st_size / 1e6


def main():
    args = options(__doc__, cases=2000).parse_args()
    rows = []
    with folders(args.keep) as (_, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in {"sop.md": SOP, "suite.toml": RULES, "pytest.ini": "[pytest]\n"}.items():
            (folder / name).write_text(text, encoding="utf-8")
        audit(folder, message_lists, 10)
        for records in (message_lists, spans):
            few, _ = audit(folder, records, args.cases)
            many, megabytes = audit(folder, records, 10 * args.cases)
            name = f"{records.__name__.replace('_', ' ')}: {10 * args.cases:,} / {args.cases:,}"
            rows.append(ratio(name, many, few, "at most 11", lambda cpu, wall: cpu <= 11))
            memory = f"{many.megabytes:.0f} MB"
            rows.append(
                Row(
                    f"peak memory, log of {megabytes:.0f} MB",
                    memory,
                    "",
                    "under 400 MB",
                    many.megabytes < 400,
                )
            )
    return report(rows, source="No model is called, and each audit ran once.")


if __name__ == "__main__":
    raise SystemExit(main())
