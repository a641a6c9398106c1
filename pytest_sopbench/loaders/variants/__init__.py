"""Stress variants. Each module is one, named as its file, with ``apply(suite, argument)``."""

import pkgutil
from dataclasses import replace
from importlib import import_module

from pytest_sopbench.core.errors import SopError
from pytest_sopbench.core.suite import Suite


def check_variant(variant: str) -> None:
    modules = [module.name for module in pkgutil.iter_modules(__path__)]
    names = [name.replace("_", "-") for name in modules if not name.startswith("_")]
    if variant.partition("=")[0] not in names:
        raise SopError(f"--sop-variant={variant} is not a variant. Choose from: {', '.join(names)}.")


def with_variant(suite: Suite, variant: str) -> Suite:
    """The suite under ``NAME`` or ``NAME=ARGUMENT``."""
    check_variant(variant)
    name, equals, argument = variant.partition("=")
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    changed: Suite = module.apply(suite, argument if equals else None)
    return replace(changed, variant="+".join(filter(None, (suite.variant, variant))))
