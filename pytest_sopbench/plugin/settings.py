"""The options of a run, checked and typed."""

import math
import re
import shlex
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import pytest

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.rates import parse_limit, parse_rate
from pytest_sopbench.gates.policy import Policy
from pytest_sopbench.gates.thresholds import Threshold, parse_threshold
from pytest_sopbench.llm.limiter import DEFAULT_MAX_WAIT
from pytest_sopbench.llm.provider import Sampling
from pytest_sopbench.loaders.variants import check_variant
from pytest_sopbench.plugin import options, xdist_adapter
from pytest_sopbench.runner.agents.command_line import CommandLine

Value = TypeVar("Value")

_SECONDS_FOR_A_PROCESS = 300.0
_THINKING = ("adaptive", "off", "minimal", "low", "medium", "high", "xhigh", "max")


class Settings:
    """The value of each option. A bad one raises ``SopError``, naming where it was given."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.models = options.values(config, "model")
        self.label = self._read("label", parse_label)
        self.commands = self._commands()
        """The programs, by their names as agents."""
        self.named_agents = [*map(_agent_name, self._agents("agent", unless="command")), *self.commands]
        service = options.value(config, "service")
        self.service = None if service is None else CommandLine("--sop-service", service)
        self.variants = options.values(config, "variant")
        for variant in self.variants:
            check_variant(variant)
        record = self._read("record", _one_of("missing", "none", "all", "off"))
        self.record = record or options.record_mode(config)
        self.repeat = self._read("repeat", _count) or 1
        self.sample = self._read("sample", _count)
        self.shard = self._read("shard", _shard)
        self.concurrency = self._read("concurrency", _count) or 1
        self.budget = self._read("budget", parse_dollars)
        self.max_steps = self._read("max_steps", _count) or 30
        self.max_wait = self._read("max_wait", _seconds) or DEFAULT_MAX_WAIT
        self.timeout = self._read("timeout", _seconds)
        if self.timeout is None and (self.commands or self.service):
            self.timeout = _SECONDS_FOR_A_PROCESS
        self.upstream = self._read("scoring", _one_of("upstream", "corrected")) == "upstream"
        self.oracle = self._read("tools", _one_of("full", "oracle")) == "oracle"
        self.sampling = Sampling(
            temperature=self._read("temperature", _amount),
            max_tokens=self._read("max_tokens", _count),
            thinking=self._read("thinking", _thinking),
        )
        self.stop_early = self._stops_early()

    def _stops_early(self) -> bool:
        if not self._read("stop_early", _switch):
            return False
        if self.shard is not None:
            raise SopError(
                "--sop-stop-early cannot be combined with --sop-shard, since only sopbench merge sees all "
                "the results. Drop one of them; -o sop_stop_early=false overrides the configuration."
            )
        # A replay has nothing to save, and a run that is to be accepted must be whole.
        return self.is_live and not self._accepts()

    @property
    def is_live(self) -> bool:
        return self.record != "none"

    def path(self, name: str) -> Path | None:
        text = options.value(self.config, name)
        if text is None:
            return None
        return options.located(self.config, text, is_typed=bool(options.typed(self.config, name)))

    @property
    def whole_project(self) -> bool:
        """Whether nothing on the command line narrows what pytest collects."""
        config = self.config
        for name in ("keyword", "markexpr", "deselect", "ignore", "ignore_glob", "lf", "sop_suite"):
            if config.getoption(name, None):
                return False
        if config.args_source == pytest.Config.ArgsSource.TESTPATHS:
            return True
        named = {(config.invocation_params.dir / arg).resolve() for arg in config.args}
        return config.rootpath.resolve() in named

    def policy(self) -> Policy:
        baseline = self.path("baseline")
        margin = self._read("margin", parse_rate)
        policy = Policy(
            min_tsr=self._thresholds("min_tsr"),
            min_ecr=self._thresholds("min_ecr"),
            baseline_name=options.value(self.config, "baseline") or "",
            baseline_configured=not options.typed(self.config, "baseline"),
            fail_inconclusive=self._read("fail_inconclusive", _switch) or False,
            sharded=self.shard is not None,
            stops_early=self.stop_early,
            max_lost=self._read("max_lost", parse_limit),
            accepting=self._accepts(),
        )
        if baseline is None and self.shard is None and options.typed(self.config, "max_lost"):
            raise SopError("--sop-max-lost has no baseline to count from. Add --sop-baseline=FILE.")
        if baseline is not None and not xdist_adapter.is_worker(self.config):
            from pytest_sopbench.reports.baselines import read_baseline

            policy = replace(policy, baseline=read_baseline(baseline, policy.accepting))
        return policy if margin is None else replace(policy, margin=margin)

    def _accepts(self) -> bool:
        if not self._read("accept", _switch):
            return False
        if not options.typed(self.config, "accept"):
            raise SopError(
                f"{self.config.inipath}, sop_accept: the baseline would accept every run. "
                "Remove the line, and type --sop-accept when you mean it."
            )
        if self.shard is not None:
            raise SopError("--sop-accept cannot accept a shard. Accept the whole: sopbench merge --accept.")
        if self.path("baseline") is None:
            raise SopError("--sop-accept has no baseline to write. Add --sop-baseline=FILE.")
        return True

    def flags(self, *also: str) -> str:
        """What was typed and is needed to run a case of this run again."""
        words = []
        for name in [*(option.name for option in options.CASE_OPTIONS), *also]:
            words += [f"{options.flag(name)}={text}" for text in options.typed(self.config, name)]
        return shlex.join(words)

    def _agents(self, name: str, unless: str) -> list[str]:
        """An agent that is typed replaces those of the configuration, of either kind."""
        if options.typed(self.config, unless):
            return list(dict.fromkeys(options.typed(self.config, name)))
        return options.values(self.config, name)

    def _commands(self) -> dict[str, CommandLine]:
        commands = {}
        for text in self._agents("command", unless="agent"):
            command = CommandLine("--sop-command", text)
            name = f"command:{command.name(self.config.rootpath)}"
            if name in commands:
                raise SopError(f"two values of --sop-command would share the row {name}. Run them apart.")
            commands[name] = command
        return commands

    def _thresholds(self, name: str) -> list[Threshold]:
        joined = re.sub(r"\n?=\n?", "=", "\n".join(options.configured(self.config, name)))
        thresholds = []
        for configured, texts in ((True, joined.splitlines()), (False, options.typed(self.config, name))):
            for text in texts:
                thresholds.append(self._parsed(name, text, partial(parse_threshold, configured=configured)))
        return thresholds

    def _read(self, name: str, parse: Callable[[str], Value]) -> Value | None:
        text = options.value(self.config, name)
        return None if text is None else self._parsed(name, text, parse)

    def _parsed(self, name: str, text: str, parse: Callable[[str], Value]) -> Value:
        try:
            return parse(text.strip())
        except ValueError as error:
            if text in options.typed(self.config, name):
                raise SopError(f"{options.flag(name)}={text}: {error}") from None
            raise SopError(f"{self.config.inipath}, sop_{name} = {text}: {error}") from None


def _agent_name(name: str) -> str:
    if name not in (*options.BUILT_IN_AGENTS, "fixture") and ":" not in name:
        choices = ", ".join(options.BUILT_IN_AGENTS)
        raise SopError(
            f"--sop-agent={name} names no agent. Give {choices}, fixture or package.module:callable."
        )
    return name


def parse_label(text: object) -> str:
    # In the name of a folder of recordings, a + starts the variant.
    if not isinstance(text, str) or not text.strip() or not text.isprintable() or "+" in text:
        raise ValueError("give a name of one line, with no + in it.")
    return text.strip()


def _one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"choose from {', '.join(choices)}.")
        return text

    return parse


def _switch(text: str) -> bool:
    return _one_of("true", "false", "yes", "no", "1", "0")(text.lower()) in ("true", "yes", "1")


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]+", text) or int(text) < 1:
        raise ValueError("give a whole number from 1 up.")
    return int(text)


def parse_dollars(text: str) -> float:
    return _amount(text.removeprefix("$"))


def _amount(text: str) -> float:
    try:
        amount = float(text)
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ValueError("give a number from 0 up.")
    return amount


def _seconds(text: str) -> float:
    if not (seconds := _amount(text)):
        raise ValueError("give a number of seconds above 0, or leave it out for no limit.")
    return seconds


def _shard(text: str) -> tuple[int, int]:
    parts = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise ValueError("write I/N with I from 1 to N, such as 1/4.")
    return int(parts[1]), int(parts[2])


def _thinking(text: str) -> str:
    if text not in _THINKING and not (re.fullmatch(r"[0-9]+", text) and int(text) >= 1024):
        raise ValueError(f"give a budget of 1024 tokens or more, or one of {', '.join(_THINKING)}.")
    return text
