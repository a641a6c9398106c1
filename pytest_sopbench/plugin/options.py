"""The options. Each ``--sop-some-name`` is also the ini key ``sop_some_name``."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pytest

BUILT_IN_AGENTS = ("function-calling", "react", "reference")


class Option(NamedTuple):
    name: str
    metavar: str
    help: str
    repeats: Literal["args", "linelist"] | None = None
    shapes_a_case: bool = False
    """Whether a command that runs one case again needs it."""

    @property
    def flag(self) -> str:
        return "--sop-" + self.name.replace("_", "-")


OPTIONS = (
    Option("model", "NAME", "an Anthropic id, bedrock:ID or openai:ID; repeat for a matrix", "args", True),
    Option(
        "agent",
        "NAME",
        "function-calling (default), react, reference, fixture or module:callable",
        "args",
        True,
    ),
    Option("suite", "NAME", "a bundled suite, or all", "args"),
    Option("record", "MODE", "missing (default), none (default when CI is set), all or off"),
    Option("cassettes", "DIR", "keep recordings here instead of inside each suite", None, True),
    Option("min_tsr", "[SUITE=]X", "fail below this task success rate: 0.8 or 80%%", "args"),
    Option("min_ecr", "[SUITE=]X", "fail below this execution completion rate", "args"),
    Option("baseline", "FILE", "fail on a regression from this JSON report"),
    Option("margin", "X", "the drop that 'unchanged' must rule out (default 5%%)"),
    Option("fail_inconclusive", "", "fail on an inconclusive comparison too"),
    Option("max_lost", "N", "fail if more than N cases that passed in the baseline now miss"),
    Option("repeat", "K", "trials for each case", None, True),
    Option("sample", "N", "a fixed sample of N cases from each suite, stratified by label"),
    Option("shard", "I/N", "run shard I of N and leave the gates to sopbench merge"),
    Option("variant", "NAME[=ARG]", "a stress variant, run beside the plain suite", "args", True),
    Option("concurrency", "N", "live cases at once in one process (default 1)"),
    Option("budget", "USD", "start no live case once this much is spent"),
    Option("price", "MODEL=IN,OUT", "a model's price in dollars per million tokens", "args"),
    Option("max_steps", "N", "model calls for each case (default 30)", None, True),
    Option("timeout", "S", "seconds for each case", None, True),
    Option("temperature", "X", "sent to the model only if given", None, True),
    Option("max_tokens", "N", "the token limit of each reply", None, True),
    Option("thinking", "X", "a token budget, adaptive, off, or an effort such as high", None, True),
    Option("user_model", "NAME", "the model that plays users (default: the agent's)", None, True),
    Option("mask", "REGEX", "text to ignore when requests are matched", "linelist", True),
    Option("redact", "REGEX", "text to keep out of recordings and reports", "linelist", True),
    Option(
        "unrecorded_host", "HOST[:PORT]", "a host that an agent's own client reaches unrecorded", "args", True
    ),
    Option("skip_patcher", "NAME", "an HTTP library that vcrpy is to leave alone", "args", True),
    Option("scoring", "upstream", "score SOPBench or SOP-Maze as its authors do", None, True),
    Option("tools", "oracle", "offer SOPBench cases only the tools that they need", None, True),
    Option("json", "FILE", "write the JSON report, which can serve as a baseline"),
    Option("markdown", "FILE", "write a Markdown report"),
    Option("html", "FILE", "write a self-contained HTML report"),
)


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
        raise pytest.UsageError(f"--sop-{name.replace('_', '-')} is empty. Give it a value, or leave it out.")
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
    given = typed(config, name)
    # A pattern that keeps text private must not be lost to another that is typed.
    adds_up = name in ("mask", "redact", "price")
    return list(dict.fromkeys([*configured(config, name), *given] if adds_up or not given else given))


def value(config: pytest.Config, name: str) -> str | None:
    return next(reversed(values(config, name)), None)


def located(config: pytest.Config, text: str, is_typed: bool) -> Path:
    """A path from the folder that pytest was started in or, in configuration, from that file's."""
    if is_typed or config.inipath is None:
        return config.invocation_params.dir / Path(text).expanduser()
    return config.inipath.parent / Path(text).expanduser()


def _as_list(given: Any) -> list[str]:
    return [str(each) for each in (given if isinstance(given, list) else [given]) if each not in (None, "")]


def is_selected(config: pytest.Config) -> bool:
    return bool(values(config, "model") or values(config, "agent"))


def record_mode(config: pytest.Config) -> str:
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return value(config, "record") or ("none" if in_ci else "missing")
