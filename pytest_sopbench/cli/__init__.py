"""The ``sopbench`` command. Each module of ``commands`` is one subcommand."""

import argparse
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from pytest_sopbench.cli import commands
from pytest_sopbench.core.errors import SopError


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if args.version:
        from importlib.metadata import version

        print(f"sopbench {version('pytest-sopbench')}")
        return 0
    if args.run_command is None:
        parser.print_help()
        return 2
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(args.run_command(args))
    except BrokenPipeError:
        # The reader, such as head, has had enough; Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (SopError, OSError) as error:
        from pytest_sopbench.reports.text import printable

        print(f"sopbench: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sopbench", description="Work with SOP suites, recordings and reports."
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.set_defaults(run_command=None)
    subparsers = parser.add_subparsers(metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        summary = (module.__doc__ or "").strip().partition("\n")[0]
        subparser = subparsers.add_parser(
            found.name, help=summary.replace("%", "%%"), description=module.__doc__
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run_command=module.run)
    return parser
