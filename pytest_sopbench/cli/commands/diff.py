"""Show what the recordings do differently from those at a git revision.

It reads the recordings alone: no agent runs, and no file of the project changes.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_sopbench.cli.suites import project_catalog, suites_at, suites_under, whole
from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.formatting import counted, listed
from pytest_sopbench.core.suite import Suite
from pytest_sopbench.files.git import Repository
from pytest_sopbench.loaders.anchors import bundled_suites
from pytest_sopbench.plugin.catalog import Catalog
from pytest_sopbench.reports.blocks import Line
from pytest_sopbench.reports.markdown import write_blocks
from pytest_sopbench.reports.old_files import remove_old_reports
from pytest_sopbench.reports.recordings.differences import compare_recordings
from pytest_sopbench.reports.recordings.summary import summary
from pytest_sopbench.reports.terminal import print_blocks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("revision", nargs="?", default="HEAD", metavar="REV", help="a branch, tag or commit (default: HEAD)")
    add("--suite", action="append", default=[], metavar="SUITE", help="only this suite, by name or path")
    add("--all", action="store_true", help="show every change, however many there are")
    add("--markdown", type=Path, metavar="OUT", help="write Markdown for a pull request, and print nothing")
    add("--cassettes", "--sop-cassettes", metavar="DIR", help="where the recordings are")


def run(args: argparse.Namespace) -> int:
    remove_old_reports([args.markdown], [])
    repository = Repository.around(Path.cwd())
    commit = repository.commit(args.revision)
    catalog = project_catalog(args.cassettes)
    suites = {catalog.recordings(suite): suite for suite in _suites(args.suite, catalog)}
    rows = []
    with TemporaryDirectory(prefix="sopbench-") as scratch:
        for folder, copy in repository.export(commit, suites, Path(scratch)).items():
            rows += compare_recordings(suites[folder], copy, folder, args.revision)
    blocks = list(summary(rows, args.revision, args.all)) if rows else []
    if not args.suite and (gone := _of_no_suite(repository, commit, catalog, list(suites))):
        folders = listed(sorted({path.parents[2].relative_to(repository.top).as_posix() for path in gone}))
        blocks.append(
            Line(f"Gone with their suites: {counted(len(gone), 'recording')} in {folders}", "title")
        )
    if not blocks:
        raise SopError(
            f"There is no recording, now or at {args.revision}. If they are elsewhere, add --cassettes DIR."
        )
    if args.markdown:
        write_blocks(f"SOP recordings against {args.revision}", blocks, args.markdown)
    else:
        print_blocks(blocks)
    return 1 if any(row.unreadable for row in rows) else 0


def _suites(names: list[str], catalog: Catalog) -> list[Suite]:
    """Those named, or else the project's own and the bundled ones that it has recorded."""
    if names:
        return list(map(whole, suites_at(names, catalog)))
    root = catalog.settings.config.rootpath
    elsewhere = catalog.settings.path("cassettes") or root / "sop_cassettes"
    found = []
    for name, path in bundled_suites().items():
        if (elsewhere / name).is_dir():
            found += suites_under(path, catalog)
    return list(map(whole, [*found, *suites_under(root, catalog)]))


def _of_no_suite(repository: Repository, commit: str, catalog: Catalog, compared: list[Path]) -> list[Path]:
    """The revision's recordings in folders that were deleted or renamed."""
    root = catalog.settings.config.rootpath.resolve()
    folders = {folder.resolve() for folder in compared}
    gone = []
    for path in repository.files(commit):
        is_a_recording = path.match("cassettes/*/*/*.json") or path.match("sop_cassettes/*/*/*/*.json")
        if is_a_recording and root in path.parents and path.parents[2] not in folders and not path.exists():
            gone.append(path)
    return gone
