"""The options. Each ``--sop-some-name`` is also the ini key ``sop_some_name``."""

import os
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pytest

BUILT_IN_AGENTS = ("function-calling", "react", "reference")
SELECTING = ("model", "agent", "command")
"""Any of these makes a run an SOP run."""
GATES = ("min_tsr", "min_ecr", "baseline", "accept")
REPORTS = ("json", "markdown", "html")


class Option(NamedTuple):
    """An option of the command line, which is also a key of the configuration."""

    name: str
    metavar: str
    help: str
    repeats: Literal["args", "linelist"] | None = None

    @property
    def flag(self) -> str:
        return flag(self.name)


# A command that runs one case again needs these.
CASE_OPTIONS = (
    Option("model", "NAME", "an Anthropic id, or API:ID as in openai:ID; repeat for a matrix", "args"),
    Option(
        "agent", "NAME", "function-calling (default), react, reference, fixture or module:callable", "args"
    ),
    Option("label", "NAME", "name the row and its recordings, in place of the agent's name"),
    Option("command", "COMMAND", "an agent that is a program, started for each case", "linelist"),
    Option("service", "COMMAND", "a server to start on {port}, which the agent reaches at task.service"),
    Option("cassettes", "DIR", "keep recordings here instead of inside each suite"),
    Option("repeat", "K", "trials for each case"),
    Option("variant", "NAME[=ARG]", "a stress variant, run beside the plain suite", "args"),
    Option("max_steps", "N", "model calls for each case (default 30)"),
    Option("timeout", "S", "seconds for each case (default 300 with a command or a service)"),
    Option("temperature", "X", "sent to the model only if given"),
    Option("max_tokens", "N", "the token limit of each reply"),
    Option("thinking", "X", "a token budget, adaptive, off, or an effort such as high"),
    Option("user_model", "NAME", "the model that plays users (default: the agent's)"),
    Option("judge_model", "NAME", "the model that answers judge rules"),
    Option("mask", "REGEX", "text to ignore when requests are matched", "linelist"),
    Option("redact", "REGEX", "text to keep out of recordings and reports", "linelist"),
    Option(
        "unrecorded_host", "HOST[:PORT]", "a host with no model, which the agent reaches unrecorded", "args"
    ),
    Option("skip_patcher", "NAME", "an HTTP library that vcrpy is to leave alone", "args"),
    Option("scoring", "upstream", "score SOPBench or SOP-Maze as its authors do"),
    Option("tools", "oracle", "offer SOPBench cases only the tools that they need"),
)
RUN_OPTIONS = (
    Option("suite", "NAME", "a bundled suite, or all", "args"),
    Option("record", "MODE", "missing (default), none (default when CI is set), all or off"),
    Option("min_tsr", "[SUITE=]X", "fail below this task success rate: 0.8 or 80%%", "args"),
    Option("min_ecr", "[SUITE=]X", "fail below this execution completion rate", "args"),
    Option("baseline", "FILE", "fail on a regression from this JSON report"),
    Option("accept", "", "write this run as the new baseline, and list what was accepted"),
    Option("baseline_rev", "REV", "the git revision that has the baseline's recordings, for the page"),
    Option("margin", "X", "the drop that 'unchanged' must rule out (default 5%%)"),
    Option("fail_inconclusive", "", "fail on an inconclusive comparison too"),
    Option("max_lost", "N", "fail if more than N cases that passed in the baseline now miss"),
    Option("stop_early", "", "shuffle the cases, and end a live run as soon as it has clearly failed"),
    Option("sample", "N", "a fixed sample of N cases from each suite, stratified by label"),
    Option("shard", "I/N", "run shard I of N and leave the gates to sopbench merge"),
    Option("concurrency", "N", "live cases at once in one process (default 1)"),
    Option("budget", "USD", "start no live case once this much is spent"),
    Option("max_wait", "S", "give up after this long under throttling with no success (default 180)"),
    Option("price", "MODEL=IN,OUT", "a model's price in dollars per million tokens", "args"),
    Option("json", "FILE", "write the JSON report, which can serve as a baseline"),
    Option("markdown", "FILE", "write a Markdown report"),
    Option("html", "FILE", "write a self-contained HTML report"),
)
OPTIONS = CASE_OPTIONS + RUN_OPTIONS


def flag(name: str) -> str:
    return "--sop-" + name.replace("_", "-")


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("sopbench", "SOP suites")
    for option in OPTIONS:
        key = f"sop_{option.name}"
        if option.metavar:
            action = "append" if option.repeats else "store"
            group.addoption(option.flag, dest=key, action=action, metavar=option.metavar, help=option.help)
        else:
            group.addoption(option.flag, dest=key, action="store_const", const="true", help=option.help)
        kind: Any = option.repeats or "string"
        parser.addini(key, f"as {option.flag}", type=kind)


def typed(config: pytest.Config, name: str) -> list[str]:
    """The values from the command line. Also works before the command line is fully parsed."""
    key = f"sop_{name}"
    given = getattr(config.option, key, None) or getattr(config.known_args_namespace, key, None)
    if given == "" or (isinstance(given, list) and "" in given):
        # An unset variable in a CI script must not quietly turn a gate off.
        raise pytest.UsageError(f"{flag(name)} is empty. Give it a value, or leave it out.")
    return _as_list(given)


def configured(config: pytest.Config, name: str) -> list[str]:
    try:
        return _as_list(config.getini(f"sop_{name}"))
    except (TypeError, pytest.UsageError):
        # In a native TOML table pytest insists on one type, and sop_min_tsr = 0.9 is too natural to refuse.
        import tomllib

        assert config.inipath is not None
        whole = tomllib.loads(config.inipath.read_text(encoding="utf-8"))
        table = whole.get("pytest") or whole["tool"]["pytest"]
        return _as_list(table.get("ini_options", table)[f"sop_{name}"])


def values(config: pytest.Config, name: str) -> list[str]:
    """The values in force: those that were typed, or else those of the configuration."""
    given = typed(config, name)
    # A pattern that keeps text private must not be lost to another that is typed.
    if name in ("mask", "redact", "price") or not given:
        given = configured(config, name) + given
    return list(dict.fromkeys(given))


def value(config: pytest.Config, name: str) -> str | None:
    return next(reversed(values(config, name)), None)


def located(config: pytest.Config, text: str, is_typed: bool) -> Path:
    """A path from the folder that pytest was started in or, in configuration, from that file's."""
    if is_typed or config.inipath is None:
        return config.invocation_params.dir / Path(text).expanduser()
    return config.inipath.parent / Path(text).expanduser()


def _as_list(given: Any) -> list[str]:
    items = given if isinstance(given, list) else [given]
    return [str(item) for item in items if item not in (None, "")]


def is_selected(config: pytest.Config) -> bool:
    return any(values(config, name) for name in SELECTING) or bool(typed(config, "service"))


def record_mode(config: pytest.Config) -> str:
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return value(config, "record") or ("none" if in_ci else "missing")
