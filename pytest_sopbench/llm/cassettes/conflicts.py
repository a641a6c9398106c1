"""The recordings that a git merge left in conflict."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pytest_sopbench.core.json_data import digest
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.files.conflicts import is_conflicted, sides_of
from pytest_sopbench.files.git import GitError, Repository, entries, git
from pytest_sopbench.llm.cassettes.compact import shared_names
from pytest_sopbench.llm.cassettes.store import SHARED, CassetteStore

_MERGED_REVISIONS = ("HEAD", "MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD", "stash", "HEAD^1", "HEAD^2")
_SHARED_TEXT = f"{SHARED}/{'[0-9a-f]' * 12}.txt"


@dataclass(frozen=True)
class Conflict:
    """One recording: what the file holds now, and the whole recordings that could take its place."""

    path: Path
    found: bytes
    sides: tuple[bytes, ...]


def find_conflicts(root: Path, repository: Repository | None) -> list[Conflict]:
    """Return the recordings that git has as unmerged, and those in which its marks were left."""
    unmerged = repository.unmerged() if repository else {}
    search = ("grep", "--no-index", "--exclude-standard", "--no-full-name", "-lzE", "^<{7,} ", "--", "*.json")
    marked = [root / name for name in entries(git(root, *search, fine=(0, 1)))]
    blobs = {}
    for path, stages in unmerged.items():
        if path.suffix == ".json" and path.is_relative_to(root) and path.is_file():
            blobs[path] = [blob for stage, blob in sorted(stages.items()) if stage > 1]
    contents = repository.read(blob for ids in blobs.values() for blob in ids) if repository else {}

    conflicts = []
    for path in sorted({*blobs, *marked}):
        found = path.read_bytes()
        # git's own copies come before the marked text, which also holds lines that git merged by itself.
        stored = [contents[blob] for blob in blobs.get(path, ())]
        candidates = [found, *stored] if stored else sides_of(found)
        sides = [side for side in candidates if _is_a_recording(side) and not is_conflicted(side)]
        if not sides:
            sides = [side for side in sides_of(found) if _is_a_recording(side)]
        if sides:
            conflicts.append(Conflict(path, found, tuple(dict.fromkeys(sides))))
    return conflicts


def _is_a_recording(data: bytes) -> bool:
    return b'"sopbench"' in data and b'"interactions"' in data


def mend_shared_texts(repository: Repository, root: Path, recordings: Iterable[Path]) -> list[Path]:
    """Bring back the shared texts that a merge removed or changed, and return those to be staged.

    A text's name is its digest, so two branches cannot disagree on one. But git takes a pruned text and
    its successor for a renamed file, and merges the successors of two branches into each other.
    """
    unmerged = [path for path in repository.unmerged() if path.match(_SHARED_TEXT) and root in path.parents]
    needed = [text for path in recordings for text in _needed_by(path, CassetteStore(path.parent).shared)]
    waiting = list(dict.fromkeys([*unmerged, *needed]))
    if not waiting:
        return []
    stored: dict[Path, str] = {}
    for revision in _MERGED_REVISIONS:
        with suppress(GitError):
            stored = repository.files(repository.commit(revision)) | stored
    for path in waiting:
        is_wanted = path.exists() or path in needed
        if is_wanted and not _is_whole(path) and path in stored:
            write_atomically(path, repository.read([stored[path]])[stored[path]])
        for text in _needed_by(path, path.parent) if path.exists() else ():
            needed.append(text)
            if text not in waiting:
                waiting.append(text)
    return [path for path in waiting if _is_whole(path) or (path in unmerged and not path.exists())]


def _needed_by(path: Path, shared: Path) -> list[Path]:
    return [shared / f"{name}.txt" for name in sorted(shared_names(path.read_text("utf-8", "replace")))]


def _is_whole(path: Path) -> bool:
    if not path.is_file():
        return False
    data = path.read_bytes()
    # git may check a file out with either line ending.
    return path.stem in (digest(data, 12), digest(data.replace(b"\r\n", b"\n"), 12))
