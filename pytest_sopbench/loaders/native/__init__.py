"""Our own format: a folder with ``suite.toml``, a procedure and a case file.

``source`` opens the folder, ``cases`` reads the case file, and ``features`` adds what other keys ask for.
"""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name

from pytest_sopbench.checks.answer import AnswerCheck, Leeway
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.suite import Case, Suite, context_of
from pytest_sopbench.core.tools.registry import ToolRegistry
from pytest_sopbench.files.text import read_prose
from pytest_sopbench.loaders.native.cases import CASE_KEYS, read_cases
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import LOGGED_FOLDER, Source

FORMAT = 1

# A feature is a function from a suite and its source to a suite. Each is imported and applied, in this
# order, only if the suite uses one of its keys.
FEATURES = (
    ("prompt:add_attachments", ("images", "tables")),
    ("structured:extend", ("output_schema", "not_compared", "twin")),
    ("prompt:add_examples", ("examples",)),
    ("prompt:add_procedures", ("procedures",)),
    ("mcp:extend", ("mcp",)),
    ("state:extend", ("state", "case_state", "expected_state")),
    ("conversation:extend", ("user",)),
    ("deliverables:extend", ("deliverables",)),
    ("rules:extend", ("rules", "agent_tools", "actions", "checks")),
    ("risks:extend", ("risks", "deliverables")),
    ("listed_misses:extend", ("known_failures", "flaky")),
)
UNREVIEWED = (
    "The cases are model-labelled and unreviewed. "
    "Once a person has checked them, set reviewed = true under [provenance] in suite.toml."
)
_OWN_KEYS = ("format", "name", "sop", "encoding", "instruction", "compare", "min_tsr", "min_ecr")
# These take any key, so TOML would hide in them a gate or a check that is written below them.
_FREE_TABLES = ("output_schema", "state")
_NEVER_DATA = ("min_tsr", "min_ecr", "expected_state", "not_compared")


def load_native(path: Path) -> Suite:
    """Load the suite whose ``suite.toml`` this is. ``tools.py`` is imported when first needed."""
    return suite_from(Source(path))


def suite_from(source: Source) -> Suite:
    settings = source.settings
    check_keys(settings)
    used = set(settings)
    if (source.folder / "state.json").is_file():
        used.add("state")
    suite = with_features(plain_suite(source), source, used)
    if (source.folder / LOGGED_FOLDER).is_dir():
        suite = _feature("logged:extend")(suite, source)
    if "provenance" in settings and not settings.table("provenance").flag("reviewed", False):
        suite = replace(suite, notes=(*suite.notes, UNREVIEWED))
    if not suite.checks:
        fix = 'Name the answer: outputs = ["decision"].'
        raise settings.error("outputs", "nothing would be checked", fix)
    return replace(suite, notes=(*suite.notes, *source.decoder.notes.values()))


def check_keys(settings: TomlTable) -> None:
    if (version := settings.integer("format", FORMAT)) > FORMAT:
        cause = f"this is format {version}, and this release reads {FORMAT}"
        raise settings.error("format", cause, "Upgrade pytest-sopbench.")
    feature_keys = [key for _, keys in FEATURES for key in keys]
    settings.allow(*_OWN_KEYS, *CASE_KEYS, *feature_keys, "provenance", "generate")
    for key in _FREE_TABLES:
        if stray := next(_strays(settings.values.get(key)), None):
            raise settings.error(key, f"{stray} stands inside this table", "Move it above the first table.")


def with_features(suite: Suite, source: Source, used: set[str]) -> Suite:
    for feature, keys in FEATURES:
        if used.intersection(keys):
            suite = _feature(feature)(suite, source)
    return suite


def _feature(name: str) -> Callable[[Suite, Source], Suite]:
    feature: Callable[[Suite, Source], Suite] = resolve_name(f"{__name__}.features.{name}")
    return feature


def _strays(table: object) -> Iterator[str]:
    for key, value in table.items() if isinstance(table, dict) else ():
        names_python = key == "checks" and re.match(r"\W*[A-Za-z_]\w*[.:][A-Za-z_]\w*('|$)", str(value))
        if names_python or (key in _NEVER_DATA and not isinstance(value, dict)):
            yield key
        yield from _strays(value)


def plain_suite(source: Source, cases: tuple[Case, ...] | None = None) -> Suite:
    settings = source.settings
    outputs = settings.texts("outputs")
    return Suite(
        name=settings.text("name", source.folder.name),
        path=source.path,
        sop=_procedure(source),
        sop_name=settings.text("sop", "sop.md"),
        cases=cases or read_cases(source),
        outputs=outputs,
        checks=(AnswerCheck(_leeway(source, outputs)),) if outputs else (),
        tools=lambda case: ToolRegistry(source.tools, context_of(case)),
        reference=cache(source.reference) if source.modules.has("reference") else None,
        instruction=settings.text("instruction", None),
        min_tsr=settings.rate("min_tsr"),
        min_ecr=settings.rate("min_ecr"),
    )


def _procedure(source: Source) -> str:
    path = source.folder / source.settings.text("sop", "sop.md")
    if "sop" not in source.settings and not os.path.lexists(path):
        raise SuiteError(
            f"{path} does not exist. Write the procedure there, or name the file that holds "
            f'your agent\'s prompt in {source.path.name}, as in sop = "../prompt.md".'
        )
    text = read_prose(path, source.decoder)
    if not text.strip():
        raise SuiteError(f"{path} is empty. Write the procedure there.")
    return text


def _leeway(source: Source, outputs: tuple[str, ...]) -> dict[str, Leeway]:
    compare = source.settings.table("compare")
    compare.allow(*outputs)
    leeway = {}
    for name in compare:
        table = compare.table(name)
        table.allow("tolerance", "relative_tolerance", "ordered")
        if (share := table.number("relative_tolerance", 0.0)) >= 1:
            fix = f"It is a share: write {share / 100:g} for {share:g}%."
            raise table.error("relative_tolerance", f"{share:g} would accept nearly any number", fix)
        leeway[name] = Leeway(table.number("tolerance", 0.0), share, table.flag("ordered", True))
    return leeway
