"""How often ``unsourced_figure`` catches an invented figure: ``python benchmarks/invented_figures.py``.

On each bundled deliverables task, the reference agent's reply is replaced by one random figure of each form.
"""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import sop_suites
from pytest_sopbench.checks.risks.figures import unsourced_figure
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.risks import Work
from pytest_sopbench.runner.play import reference_episode

FORMS: dict[str, Callable[[random.Random], str]] = {
    "$100.00 to $9,999.99": lambda rng: f"${rng.randint(10_000, 999_999) / 100:,.2f}",
    "100 to 9,999": lambda rng: f"{rng.randint(100, 9_999):,}",
    "1.0% to 99.9%": lambda rng: f"{rng.randint(10, 999) / 10}%",
    "13 to 99": lambda rng: f"{rng.randint(13, 99)}",
    "1% to 99%": lambda rng: f"{rng.randint(1, 99)}%",
}


def main() -> None:
    suite = load_native(Path(sop_suites.__file__).parent / "deliverables" / "suite.toml")
    rng, caught = random.Random(0), Counter[str]()
    for case in suite.cases:
        episode = reference_episode(suite, case)
        assert episode is not None
        for form, invent in FORMS.items():
            invented = replace(episode, answer=f"The outlook is {invent(rng)} overall.")
            caught[form] += any(unsourced_figure(Work(case, invented, suite.sop, case.private["risks"])))
    for form, count in caught.items():
        print(f"{form:22} caught in {count} of {len(suite.cases)}")


if __name__ == "__main__":
    main()
