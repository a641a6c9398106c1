"""Makes a bare ``pytest`` collect a new suite, and all that it collected before."""

import configparser
import glob
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.files.paths import relative_path
from pytest_sopbench.files.text import read_bytes

# In pytest's own order.
_FILES = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_NOT_ENTERED = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")


@dataclass(frozen=True)
class Wiring:
    """What to tell the user, and the configuration's new content if it must change."""

    message: str
    path: Path
    content: bytes | None = None


def wiring_for(folder: Path) -> Wiring:
    """Work out the change without making it. ``folder`` is absolute, and exists."""
    config = _in_force(folder)
    root, name = config.path.parent, str(relative_path(config.path))
    entry = glob.escape(folder.relative_to(root).as_posix())
    # Where testpaths is unset or matches nothing, pytest starts from the root: one entry would hide the rest.
    starts = [root / found for path in config.values("testpaths") for found in _matches(path, root)]
    above = [start for start in map(Path.resolve, starts or [root]) if folder.is_relative_to(start)]
    if not above:
        return Wiring(f"Added {entry} to testpaths in {name}.", config.path, config.with_testpath(entry))
    skipped = config.values("norecursedirs") or _NOT_ENTERED
    below = folder.relative_to(max(above, key=lambda start: len(start.parts))).parts
    if shut := [part for part in below if any(fnmatch(part, pattern) for pattern in skipped)]:
        return Wiring(
            f"pytest does not enter {shut[0]} by itself: name the suite when you run it.", config.path
        )
    if config.is_pytests:
        return Wiring(f"With {name} as it is, pytest already collects the folder.", config.path)
    message = f"Set testpaths in {name} to the whole project, which holds the suite."
    return Wiring(message, config.path, config.with_testpath("."))


def _matches(pattern: str, root: Path) -> list[str]:
    return glob.glob(pattern, root_dir=root, recursive=True)


class _Config:
    """One of pytest's configuration files, which is edited without losing its layout."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # Bytes that are not UTF-8 go back as they came, and so do the line ends.
        text = read_bytes(path).decode(errors="surrogateescape") if path.exists() else ""
        self._mark = "\ufeff" if text.startswith("\ufeff") else ""
        self._line_end = "\r\n" if "\r\n" in text else "\n"
        self._text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        self._is_toml = path.suffix == ".toml"
        self._section = "tool:pytest" if path.name == "setup.cfg" else "pytest"
        try:
            self._options = self._toml_options() if self._is_toml else self._ini_options()
        except (TOMLKitError, configparser.Error) as error:
            cause = " ".join(str(error).split())
            raise SuiteError(f"{path} cannot be read: {cause}. Correct it, then run this again.") from None
        self.is_pytests = self._options is not None or (path.exists() and "pytest" in path.name)

    def values(self, key: str) -> list[str]:
        value = (self._options or {}).get(key, [])
        return shlex.split(value) if isinstance(value, str) else list(map(str, value))

    def with_testpath(self, entry: str) -> bytes:
        text = self._toml_with(entry) if self._is_toml else self._ini_with(shlex.quote(entry))
        return (self._mark + text.replace("\n", self._line_end)).encode(errors="surrogateescape")

    def _toml_options(self) -> Any:
        self._document: Any = tomlkit.parse(self._text)
        if self.path.name != "pyproject.toml":
            return self._document.get("pytest")
        table = self._document.get("tool", {}).get("pytest", {})
        return table.get("ini_options", table or None)

    def _toml_with(self, entry: str) -> str:
        if self._options is None:
            table = tomlkit.dumps({"tool": {"pytest": {"ini_options": {"testpaths": [entry]}}}})
            return f"{self._text.rstrip()}\n\n{table}".lstrip("\n")
        if isinstance(self._options["testpaths"], str):
            self._options["testpaths"] = [*self.values("testpaths"), entry]
        else:
            self._options["testpaths"].append(entry)
        return tomlkit.dumps(self._document)

    def _ini_options(self) -> Any:
        parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
        parser.read_string(self._text, str(self.path))
        return dict(parser[self._section]) if parser.has_section(self._section) else None

    def _ini_with(self, entry: str) -> str:
        if self._options is None:
            return f"[{self._section}]\ntestpaths = {entry}\n"
        section = self._text.index(f"[{self._section}]")
        option = re.compile(r"^testpaths *[=:].*(?:(?:\n[ \t]*(?:[#;].*)?)*\n([ \t]+)[^\s#;].*)*", re.M)
        found = option.search(self._text, section)
        if found is None:
            raise SuiteError(f"{self.path}: testpaths cannot be changed. Start its line with the name.")
        gap = f"\n{found[1]}" if found[1] else " "
        return self._text[: found.end()] + gap + entry + self._text[found.end() :]


def _in_force(folder: Path) -> _Config:
    """The file that pytest would read; else the project's pyproject.toml; else a new pytest.ini."""
    here = Path.cwd().resolve()
    places = list(_up_to_the_repository(folder))
    existing = [place / name for place in places for name in _FILES if (place / name).is_file()]
    for path in existing:
        if (config := _Config(path)).is_pytests:
            return config
    home = here if here in places else folder.parent
    return _Config(next((path for path in existing if path.name == "pyproject.toml"), home / "pytest.ini"))


def _up_to_the_repository(folder: Path) -> Iterator[Path]:
    for place in (folder, *folder.parents):
        yield place
        if (place / ".git").exists():
            return
