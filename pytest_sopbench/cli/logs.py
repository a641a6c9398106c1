"""What the commands that read production logs have in common."""

import argparse
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pytest_sopbench.cli.arguments import spellings
from pytest_sopbench.cli.suites import project_catalog
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.llm.redactor import Redactor
from pytest_sopbench.loaders.logs.conversation import LoggedConversation
from pytest_sopbench.loaders.logs.entry import LogEntry
from pytest_sopbench.loaders.logs.grouping import read_logs
from pytest_sopbench.plugin import options

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".log", ".gz")


def add_log_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("suite", metavar="SUITE", help="a suite's folder, or its suite.toml")
    parser.add_argument("logs", type=Path, nargs="+", metavar="LOG", help="a log file, or a folder of them")
    parser.add_argument(
        *spellings("redact"),
        action="append",
        default=[],
        metavar="REGEX",
        help="text to keep out of all that is written, beside sop_redact of the configuration",
    )


class Logs:
    """The logs and the suite that a command names, under the project's configuration and hooks."""

    def __init__(self, args: argparse.Namespace) -> None:
        catalog = self.catalog = project_catalog()
        self.config = catalog.settings.config
        self.redactor = Redactor(redactions=[*options.values(self.config, "redact"), *args.redact])
        self.files = list(_files(args.logs))
        found = catalog.locate(args.suite, Path.cwd())
        self.suite_path = found / "suite.toml" if found.is_dir() else found
        if self.suite_path.name != "suite.toml" or not self.suite_path.is_file():
            raise SopError(f"{args.suite} has no suite.toml. Name the folder of a suite that has [[rules]].")

    def conversations(self) -> Iterator[LoggedConversation]:
        return read_logs(self.files, self._read, self.redactor.scrub)

    def find(self, wanted: str) -> LoggedConversation:
        example = ""
        for conversation in self.conversations():
            if conversation.id == wanted:
                return conversation
            example = example or f", such as {conversation.id}"
        raise SopError(
            f"the logs have no conversation {wanted}. Use an id that sopbench audit gives{example}."
        )

    def _read(self, record: Any) -> Iterable[LogEntry] | None:
        entries = self.config.hook.pytest_sop_read_log(record=record, config=self.config)
        return None if entries is None else list(entries)


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        found = sorted(
            file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file()
        )
        if not found:
            raise SopError(f"{path} holds no file that ends in {', '.join(_SUFFIXES)}. Name the logs.")
        # A rotation that found nothing to write leaves an empty file.
        yield from (file for file in found if file.stat().st_size)
