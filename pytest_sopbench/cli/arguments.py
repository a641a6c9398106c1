"""How the commands name and read their options."""

import argparse
from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")


def spellings(name: str) -> tuple[str, str]:
    """An option's name here and in pytest."""
    return f"--{name}", f"--sop-{name}"


def parsed_by(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """An option's ``type``. argparse would put a message of its own in place of a ``ValueError``'s."""

    def parsed(text: str) -> Value:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from None

    return parsed
