"""``[known_failures]`` and ``[flaky]``: the cases whose misses are expected, each with the reason."""

import difflib
from dataclasses import replace

from pytest_sopbench.core.suite import Suite
from pytest_sopbench.loaders.native.settings import TomlTable
from pytest_sopbench.loaders.native.source import Source


def extend(suite: Suite, source: Source) -> Suite:
    if source.table is not None:
        # The lists name cases of the case file, and these rows stand in for it.
        return suite
    ids = {case.id for case in suite.cases}
    known_failures = _reasons(source.settings.table("known_failures"), ids)
    table = source.settings.table("flaky")
    flaky = _reasons(table, ids)
    for case in flaky:
        if case in known_failures:
            raise table.error(case, "this case is in [known_failures] too", "Keep one of the two lines.")
    return replace(suite, known_failures=known_failures, flaky=flaky)


def _reasons(table: TomlTable, ids: set[str]) -> dict[str, str]:
    reasons = {}
    for case in table:
        if case not in ids:
            fix = 'Remove the line, or write "CASE" = "reason". Other keys belong above the first table.'
            if close := difflib.get_close_matches(case, sorted(ids), n=1):
                fix = f"Did you mean {close[0]!r}? If the case is gone, remove the line."
            raise table.error(case, "no case has this id", fix)
        reasons[case] = table.text(case, "").strip()
        if not reasons[case]:
            raise table.error(case, "the reason is empty", "Say why this case misses.")
    return reasons
