"""The model that answers ``judge`` rules in an audit."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from pytest_sopbench.cli.arguments import parsed_by, spellings
from pytest_sopbench.cli.logs import Logs
from pytest_sopbench.core.results import LOGS
from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.llm.budget import Guard
from pytest_sopbench.llm.cassettes.store import file_name
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.gateway import RunLimits
from pytest_sopbench.llm.prices import Prices
from pytest_sopbench.loaders.logs.audit import JudgeFor
from pytest_sopbench.plugin import options
from pytest_sopbench.plugin.factory import as_judge, provider_of
from pytest_sopbench.plugin.settings import parse_dollars
from pytest_sopbench.runner.judge import Judge
from pytest_sopbench.runner.trial import Recording, Setup, Trial

_FOLDER = ".sopbench-audit"


def add_judge_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(*spellings("judge-model"), metavar="NAME", help="the model that answers judge rules; it is paid for")
    add(
        *spellings("budget"),
        type=parsed_by(parse_dollars),
        metavar="USD",
        help="ask the judge no more once this much is spent",
    )


@contextmanager
def judges(args: argparse.Namespace, logs: Logs, suite: Suite) -> Iterator[JudgeFor | None]:
    """A configured judge is not used: it was chosen for a few cases, and a log may hold thousands."""
    if args.judge_model is None:
        yield None
        return
    model = as_judge(args.judge_model, provider_of(args.judge_model, logs.config), CurrentCase())
    setup = Setup(suite, None, LOGS, _recordings(logs.config) / file_name(suite.name))
    budget = logs.catalog.settings.budget if args.budget is None else args.budget

    def announce(unforeseen: bool) -> None:
        print(f"Asking {model.name} once for each conversation and judged rule.", file=sys.stderr)

    with tempfile.TemporaryDirectory() as scratch:
        prices = Prices(options.values(logs.config, "price"))
        limits = RunLimits(Guard(Path(scratch), budget, announce), logs.redactor, prices, max_steps=1)

        def judge_for(case: Case) -> Judge:
            return Judge(model, limits, Trial(setup, case), case, Recording(setup.store, True, True))

        yield judge_for


def _recordings(config: pytest.Config) -> Path:
    """They hold real conversations, so they lie apart from the suite's, and git ignores them."""
    folder = config.rootpath / _FOLDER
    if not folder.exists():
        write_atomically(folder / ".gitignore", "*\n")
    return folder
