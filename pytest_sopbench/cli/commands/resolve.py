"""Resolve the merge conflicts in recordings. Takes the arguments of the pytest command that replays them.

Each side of a conflict is replayed, ours first, and one that still fits the merged project is kept.
A case that fits neither is recorded again, from the first request that differs. The result is staged in git.
"""

import argparse
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_sopbench.cli.suites import project_catalog
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.core.results import UNJUDGED, CaseResult
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.files.git import GitError, Repository
from pytest_sopbench.llm.cassettes.conflicts import Conflict, find_conflicts, mend_shared_texts
from pytest_sopbench.llm.cassettes.judges import JUDGE
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.reports.json_file import read_report
from pytest_sopbench.reports.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("arguments", nargs="*", metavar="PYTEST_ARGUMENT", help="such as --sop-model=NAME")
    # Every option is pytest's, so none may be read as one here.
    parser.prefix_chars = "\0"
    parser.set_defaults(print_help=parser.print_help)


def run(args: argparse.Namespace) -> int:
    if args.arguments in (["-h"], ["--help"]):
        args.print_help()
        return 0
    root = project_catalog().settings.config.rootpath.resolve()
    repository = None
    with suppress(GitError):
        repository = Repository.around(root)
    conflicts = find_conflicts(root, repository)
    resolver = _Resolver(root, args.arguments, conflicts)
    try:
        resolver.resolve()
    finally:
        resolver.put_back_the_rest()
    resolved = [*resolver.replayed, *resolver.recorded]
    texts = []
    if repository:
        is_merging = bool(repository.unmerged())
        texts = mend_shared_texts(repository, root, resolved)
        if is_merging:
            repository.stage([*resolved, *texts])
    if not conflicts:
        print(f"Mended {counted(len(texts), 'shared text')}." if texts else "No recording has a conflict.")
        return 0
    print(
        f"Resolved {len(resolved):,} of {counted(len(conflicts), 'conflict')}: "
        f"{len(resolver.replayed):,} by replaying one side, {len(resolver.recorded):,} by recording again."
    )
    for cause in dict.fromkeys(map(resolver.why_open, resolver.open)):
        names = [
            path.relative_to(root).as_posix() for path in resolver.open if resolver.why_open(path) == cause
        ]
        print(printable(f"Left as they were: {listed(names, 3)}\n  {cause}"))
    return 1 if resolver.open else 0


def _is_of_row(path: Path, folder: Path) -> bool:
    """Whether a recording is in a row's folder, or is a judge's of that row."""
    is_a_judges = path.is_relative_to(folder.parent.parent / JUDGE)
    return path.parent == folder or (is_a_judges and path.parent.parts[-2:] == folder.parts[-2:])


class _Resolver:
    """Tries the sides of all conflicts together, with one run of pytest for each side."""

    def __init__(self, root: Path, arguments: Sequence[str], conflicts: Sequence[Conflict]) -> None:
        self._root = root
        self._arguments = arguments
        self.open = {conflict.path: conflict for conflict in conflicts}
        self.replayed: list[Path] = []
        self.recorded: list[Path] = []
        self._furthest: dict[Path, tuple[CaseResult, bytes]] = {}
        """For each recording that a case reads, the side that replayed the most calls, and its result."""

    def resolve(self) -> None:
        for number in range(max((len(conflict.sides) for conflict in self.open.values()), default=0)):
            sides = {}
            for path, conflict in self.open.items():
                if number == 0 or path in self._furthest:
                    sides[path] = conflict.sides[min(number, len(conflict.sides) - 1)]
            if sides:
                self._replay(sides)
        if sides := {path: side for path, (_, side) in self._furthest.items() if path in self.open}:
            self._record(sides)

    def _replay(self, sides: dict[Path, bytes]) -> None:
        for path, result in self._run_pytest(sides, offline=True).items():
            if result.status not in UNJUDGED:
                del self.open[path]
                self.replayed.append(path)
            elif path not in self._furthest or result.usage.calls > self._furthest[path][0].usage.calls:
                self._furthest[path] = result, sides[path]

    def _record(self, sides: dict[Path, bytes]) -> None:
        print(f"Neither side replays for {counted(len(sides), 'recording')}. Running pytest.", flush=True)
        for path, result in self._run_pytest(sides, offline=False).items():
            self._furthest[path] = result, sides[path]
            if result.status not in UNJUDGED:
                del self.open[path]
                self.recorded.append(path)

    def _run_pytest(self, sides: dict[Path, bytes], offline: bool) -> dict[Path, CaseResult]:
        """Put these sides in place, and return the result of each that a case read."""
        for path, side in sides.items():
            write_atomically(path, side)
        with TemporaryDirectory(prefix="sopbench-") as scratch:
            report = Path(scratch, "report.json")
            # The baseline may be in conflict too, and has no say in which recording fits.
            command = [sys.executable, "-m", "pytest", *self._arguments, "-o", "sop_baseline=", "--maxfail=0"]
            command += [f"--sop-json={report}", *(["--sop-record=none"] if offline else [])]
            done = subprocess.run(command, capture_output=offline, text=True, errors="replace", check=False)
            if not report.exists():
                printed = f"\n{done.stdout[-2000:]}{done.stderr[-2000:]}".rstrip() if offline else ""
                raise SopError(f"pytest ran no case. Give the arguments that replay the recordings.{printed}")
            replayed = read_report(report)
        by_name: dict[str, list[Path]] = {}
        for path in sides:
            by_name.setdefault(path.name, []).append(path)
        results: dict[Path, CaseResult] = {}
        for result in replayed.results:
            folder = (self._root / (replayed.plan_of(result.row).recordings or "")).resolve()
            for name in CassetteStore(folder).names(result.case, result.trial):
                results |= {path: result for path in by_name.get(name, ()) if _is_of_row(path, folder)}
        return results

    def put_back_the_rest(self) -> None:
        """Restore what is unresolved, unless it now holds calls that were just paid for."""
        for path, conflict in self.open.items():
            if path.is_file() and path.read_bytes() in conflict.sides:
                write_atomically(path, conflict.found)

    def why_open(self, path: Path) -> str:
        if path not in self._furthest:
            return (
                "No case of this run reads them. Run again with their model, agent, variant or --sop-repeat; "
                "or, if the case is gone, remove the file with git rm."
            )
        result = self._furthest[path][0]
        if result.status == "stale":
            return "Neither side replays, and no live call was allowed. Add --sop-record=missing."
        return f"The case met an error: {result.reason}"
