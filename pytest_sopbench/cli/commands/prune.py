"""Remove the recordings that no case uses. Lists them first, and removes them only once you agree."""

import argparse
import sys
from pathlib import Path

from pytest_sopbench.cli.suites import project_catalog, suites_at, suites_under, whole
from pytest_sopbench.core.formatting import counted
from pytest_sopbench.llm.cassettes.judges import unused_judgements
from pytest_sopbench.llm.cassettes.unused import unused_files
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="suites; by default all of the project's")
    parser.add_argument("-y", "--yes", action="store_true", help="remove without asking")
    parser.add_argument("--dry-run", action="store_true", help="only list")
    parser.add_argument("--cassettes", "--sop-cassettes", metavar="DIR", help="where the recordings are")


def run(args: argparse.Namespace) -> int:
    catalog = project_catalog(args.cassettes)
    own = [] if args.paths else suites_under(catalog.settings.config.rootpath, catalog)
    in_use: dict[Path, set[str]] = {}
    criteria: dict[Path, set[str]] = {}
    for suite in map(whole, [*own, *suites_at(args.paths or ["all"], catalog)]):
        # Suites of one name share a folder of recordings if it is not their own.
        in_use.setdefault(catalog.recordings(suite), set()).update(case.id for case in suite.cases)
        asked = criteria.setdefault(catalog.recordings(suite), set())
        asked.update(rule.criterion for rule in suite.judged_rules)
    unused = []
    for folder, ids in in_use.items():
        unused += [*unused_files(folder, ids), *unused_judgements(folder, ids, criteria[folder])]
    files = counted(len(unused), "file")
    for path in unused:
        print(printable(str(path)))
    if not unused:
        print("Every recording is in use.")
    elif not args.dry_run and (args.yes or _agrees(files)):
        for path in unused:
            path.unlink(missing_ok=True)
        print(f"Removed {files}.")
    else:
        print(f"Nothing was removed. To remove {files}, add --yes.")
    return 0


def _agrees(files: str) -> bool:
    return sys.stdin.isatty() and input(f"Remove {files}? [y/N] ").strip().lower() in ("y", "yes")
