"""Have a model draft a suite from a written procedure, for a person to review.

The procedure is sent to the model. Replies are recorded, so that a second run pays only for what is missing.
"""

import argparse
from pathlib import Path

from pytest_sopbench.authoring.drafting import Order, draft_suite
from pytest_sopbench.authoring.drafting.folder import HELD_BACK
from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sop", type=Path, metavar="SOP", help="the procedure: .md, .txt, .docx or .pdf")
    parser.add_argument("--model", required=True, metavar="NAME", help="as for --sop-model")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the folder (default: the file's name + _suite)"
    )
    parser.add_argument(
        "--run-code",
        action="store_true",
        help="run the model's code, unread and with your rights, and leave it ready to run",
    )
    parser.add_argument("--cases", type=_positive, default=10, metavar="N", help="of each kind (default: 10)")
    parser.add_argument("--attempts", type=_positive, default=3, metavar="N", help="a stage (default: 3)")
    parser.add_argument("--max-tokens", type=_positive, metavar="N", help="the limit on one reply")
    # Consent to run code must be spelled out, and not follow from an abbreviation such as --r.
    parser.allow_abbrev = False


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def run(args: argparse.Namespace) -> int:
    def tell(line: str) -> None:
        print(printable(line), flush=True)

    out = args.out or Path(f"{args.sop.stem}_suite")
    order = Order(args.sop, args.model, out, args.run_code, args.cases, args.attempts, args.max_tokens)
    draft, trial = draft_suite(order, tell)
    tell(f"Drafted {counted(len(draft.cases), 'case')} in {out}. They are model-labelled and unreviewed.")
    if trial is None:
        tell(f"No model-written code was run. Read it, and then take .draft off {listed(HELD_BACK)}.")
    elif trial.disputed:
        disputed = counted(len(trial.disputed), "label")
        tell(f"The reference code disagrees with {disputed}: {listed(list(trial.disputed))}.")
    tell(f"Next: {out / 'review.md'}, with {counted(len(draft.ambiguities), 'ambiguity', 'ambiguities')}.")
    return 0
