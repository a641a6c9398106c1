"""``[provenance]``: results say so for as long as no person has checked a model's labels."""

from dataclasses import replace

from pytest_sopbench.core.suite import Suite
from pytest_sopbench.loaders.native.source import Source

UNREVIEWED = (
    "The cases are model-labelled and unreviewed. "
    "Once a person has checked them, set reviewed = true under [provenance] in suite.toml."
)


def extend(suite: Suite, source: Source) -> Suite:
    """Other keys of the table are for its readers. Only ``reviewed = true`` lifts the mark."""
    if source.settings.table("provenance").flag("reviewed", False):
        return suite
    return replace(suite, notes=(*suite.notes, UNREVIEWED))
