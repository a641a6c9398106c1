"""Reads files as git holds them, without a change to the work tree."""

import io
import os
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pytest_sopbench.core.errors import SopError


class GitError(SopError):
    """git is missing, or refused."""


def git(folder: Path, *arguments: str, given: bytes = b"", fine: Sequence[int] = (0,)) -> bytes:
    """Return what a command prints. ``fine`` holds the exit statuses that are no failure."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, input=given, capture_output=True, check=False)
    except OSError as error:
        raise GitError(f"git cannot be started ({error.strerror}). Install it, or put it on PATH.") from None
    if done.returncode not in fine:
        raise GitError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def entries(output: bytes) -> list[str]:
    """Return the entries that a command printed with ``-z``."""
    return [os.fsdecode(entry) for entry in output.split(b"\0") if entry]


@dataclass(frozen=True)
class Repository:
    """A git repository, by the top folder of its work tree."""

    top: Path

    @classmethod
    def around(cls, folder: Path) -> Self:
        top = git(folder, "rev-parse", "--show-toplevel")
        return cls(Path(os.fsdecode(top.rstrip(b"\n"))).resolve())

    def commit(self, revision: str) -> str:
        """Return the id of the commit that a revision names."""
        arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}")
        if found := git(self.top, *arguments, fine=(0, 1)).strip():
            return found.decode()
        raise GitError(
            f"{self.top} has no revision {revision}. Name a branch, a tag or a commit; "
            "in a shallow clone, fetch it first."
        )

    def last_commit_of(self, path: Path) -> str:
        """Return the last commit that changed a file; nothing if none did."""
        arguments = ("--literal-pathspecs", "rev-list", "-1", "HEAD", "--", str(path.resolve()))
        return git(self.top, *arguments).strip().decode()

    def files(self, commit: str) -> dict[Path, str]:
        """Return the id of each file's content in a commit, by its path in the work tree."""
        files = {}
        for entry in entries(git(self.top, "ls-tree", "-r", "-z", commit)):
            facts, _, name = entry.partition("\t")
            _, kind, blob = facts.split()
            if kind == "blob" and ".." not in Path(name).parts:
                files[self.top / name] = blob
        return files

    def unmerged(self) -> dict[Path, dict[int, str]]:
        """Return the ids of each unmerged file's content: 1 is the ancestor's, 2 ours and 3 theirs."""
        files: dict[Path, dict[int, str]] = {}
        for entry in entries(git(self.top, "ls-files", "--unmerged", "-z")):
            facts, _, name = entry.partition("\t")
            _, blob, stage = facts.split()
            files.setdefault(self.top / name, {})[int(stage)] = blob
        return files

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Return the contents that have these ids, all from one process."""
        wanted = list(dict.fromkeys(blobs))
        output = io.BytesIO(git(self.top, "cat-file", "--batch", given="\n".join(wanted).encode()))
        contents = {}
        for blob in wanted:
            size = output.readline().split()[-1]
            if not size.isdigit():
                raise GitError(f"{self.top} lacks the object {blob}. Fetch it, or clone the repository anew.")
            contents[blob] = output.read(int(size) + 1)[:-1]
        return contents

    def export(self, commit: str, folders: Iterable[Path], target: Path) -> dict[Path, Path]:
        """Copy some folders of a commit to ``target``, and return where each now lies."""
        places = {}
        for folder in folders:
            if not folder.resolve().is_relative_to(self.top):
                raise GitError(f"{folder} is outside the repository {self.top}, so no revision has it.")
            places[folder] = target / folder.resolve().relative_to(self.top)
        wanted = set(places.values())
        copies = {}
        for path, blob in self.files(commit).items():
            copy = target / path.relative_to(self.top)
            if not wanted.isdisjoint(copy.parents):
                copies[copy] = blob
        contents = self.read(copies.values())
        for copy, blob in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(contents[blob])
        return places

    def stage(self, paths: Iterable[Path]) -> None:
        """Put files in the index as they now are, or take them out if they are gone."""
        names = b"".join(os.fsencode(path.relative_to(self.top).as_posix()) + b"\0" for path in paths)
        git(self.top, "update-index", "--add", "--remove", "-z", "--stdin", given=names)
