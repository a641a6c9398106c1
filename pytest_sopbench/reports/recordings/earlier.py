"""Finds a baseline's transcripts in git, once the recordings in the work tree have been replaced."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pytest_sopbench.core.results import CaseResult, Run
from pytest_sopbench.files.git import GitError, Repository
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.llm.transcripts import recorded_transcript


def with_earlier_transcripts(
    run: JudgedRun, root: Path, file: Path | None, revision: str | None
) -> JudgedRun:
    """Return the run with the transcripts of its baseline, whose ``file`` this is.

    With no ``revision``, the commit that last changed the file is tried, and then HEAD. A recording is taken
    only if it holds the baseline's very replies, so a wrong revision shows nothing and never something else.
    """
    baseline = run.baseline
    if baseline is None:
        return run
    if revision:
        repository = Repository.around(root)
        return replace(run, baseline=_filled(baseline, run, root, repository, repository.commit(revision)))
    if _lacking(baseline, run):
        # Nobody asked for git, so a project without it gets the page that shows the calls alone.
        with suppress(GitError):
            repository = Repository.around(root)
            for commit in _likely_commits(repository, file):
                baseline = _filled(baseline, run, root, repository, commit)
    return replace(run, baseline=baseline)


def _likely_commits(repository: Repository, file: Path | None) -> Iterator[str]:
    is_inside = file is not None and file.resolve().is_relative_to(repository.top)
    if file and is_inside and (commit := repository.last_commit_of(file)):
        yield commit
    yield repository.commit("HEAD")


def _lacking(baseline: Run, run: Run) -> dict[int, CaseResult]:
    """The baseline's results, by position, that have no transcript and whose recordings may have changed."""
    replayed = {(result.row, result.case, result.trial, result.replies_digest) for result in run.results}
    lacking = {}
    for index, result in enumerate(baseline.results):
        is_recorded = result.replies_digest and baseline.plan_of(result.row).recordings
        is_replayed = (result.row, result.case, result.trial, result.replies_digest) in replayed
        if is_recorded and not is_replayed and not result.transcript:
            lacking[index] = result
    return lacking


def _filled(baseline: Run, run: Run, root: Path, repository: Repository, commit: str) -> Run:
    lacking = _lacking(baseline, run)
    if not lacking:
        return baseline
    rows = {result.row for result in lacking.values()}
    folders = {row: root / str(baseline.plan_of(row).recordings) for row in rows}
    results = list(baseline.results)
    with TemporaryDirectory(prefix="sopbench-") as scratch:
        # Two folders up lie the texts that the rows share.
        places = repository.export(commit, {path.parent.parent for path in folders.values()}, Path(scratch))
        for index, result in lacking.items():
            folder = folders[result.row]
            copy = places[folder.parent.parent] / folder.parent.name / folder.name
            results[index] = replace(result, transcript=recorded_transcript(copy, result) or ())
    return replace(baseline, results=tuple(results))
