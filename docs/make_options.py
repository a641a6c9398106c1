"""Write reference/options.md from the help of the options and the commands.

Run ``python docs/make_options.py`` after changing one. A test checks that the page is current.
"""

import argparse
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from pytest_sopbench.cli import commands
from pytest_sopbench.plugin.options import OPTIONS

PAGE = Path(__file__).parent / "reference/options.md"

OPTIONS_INTRODUCTION = """\
<!-- Written by docs/make_options.py. Do not edit. -->
# Options and commands

## pytest

With no model and no agent selected, the plugin does nothing: suites are not collected and marked
tests skip. Each option is also an ini key, so `--sop-min-tsr` is `sop_min_tsr`. The command line
replaces the configuration, except that [thresholds](gates.md), masks, redactions and prices
combine. Options marked … can be repeated.
"""
COMMANDS_INTRODUCTION = """
## sopbench

The exit status is 1 for a failed gate or check, and 2 for bad input. `sopbench --version` gives
the release.
"""


def item(usage: str, help_text: str) -> str:
    return f"- {usage}: {help_text.replace('%%', '%')}"


def option_lines() -> list[str]:
    lines = []
    for option in OPTIONS:
        usage = f"`{option.flag}={option.metavar}`" if option.metavar else f"`{option.flag}`"
        if option.repeats:
            usage += "…"
        lines.append(item(usage, option.help))
    return lines


def placeholder(action: argparse.Action) -> str:
    """What stands for the argument's value in its usage."""
    if action.nargs == 0:
        return ""
    name = str(action.metavar or "|".join(action.choices or ()) or action.dest.upper())
    if action.nargs in ("+", "*"):
        name += "..."
    return name


def command_lines(module_name: str) -> list[str]:
    module = import_module(f"{commands.__name__}.{module_name}")
    parser = argparse.ArgumentParser(add_help=False)
    module.add_arguments(parser)
    words = ["sopbench", module_name.replace("_", "-")]
    items = []
    for action in parser._actions:
        value = placeholder(action)
        if action.option_strings:
            usage = f"{action.option_strings[0]} {value}".strip()
            if action.required:
                words.append(usage)
        else:
            usage = value
            words.append(value if action.required and action.nargs != "*" else f"[{value}]")
        if action.help:
            items.append(item(f"`{usage}`", action.help))
    description = " ".join((module.__doc__ or "").split())
    return ["", f"### {words[1]}", "", f"`{' '.join(words)}`", "", description, "", *items]


def page() -> str:
    lines = [OPTIONS_INTRODUCTION, *option_lines(), COMMANDS_INTRODUCTION.rstrip()]
    for module in iter_modules(commands.__path__):
        lines += command_lines(module.name)
    return "\n".join(lines).rstrip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
