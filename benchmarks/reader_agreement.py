"""How often the answer reader agrees with a label: ``python benchmarks/reader_agreement.py``.

The replies are model-written and model-labelled. They measure the reader only as long as no rule of it is
made to fit them: after such a change, write new ones.
"""

import json
from collections import Counter
from pathlib import Path

from pytest_sopbench.answers import matches, read_answer


def main() -> None:
    counts = Counter[tuple[bool, bool]]()
    for line in Path(__file__).with_name("labelled_replies.jsonl").read_bytes().splitlines():
        sample = json.loads(line)
        expected = sample["expected"]
        answer = read_answer(sample["reply"], list(expected))
        passed = all(name in answer and matches(expected[name], answer[name]) for name in expected)
        counts[sample["right"], passed] += 1
        if passed != sample["right"]:
            print("passed" if passed else "missed", repr(sample["reply"]))
    for is_right, kind in ((True, "right"), (False, "wrong")):
        total = counts[is_right, True] + counts[is_right, False]
        print(f"{counts[is_right, True]} of {total} {kind} replies passed")


if __name__ == "__main__":
    main()
