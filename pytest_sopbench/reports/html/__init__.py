"""A run as one web page that needs no other file and no network."""

import base64
import hashlib
import json
from functools import partial
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlencode

from pytest_sopbench.core import formatting
from pytest_sopbench.core.results import CaseResult, Row
from pytest_sopbench.files.atomic import save_report
from pytest_sopbench.gates.judged import JudgedRun
from pytest_sopbench.reports.blocks import Line, Table
from pytest_sopbench.reports.html.cases import case_list
from pytest_sopbench.reports.html.charts import bars, scatter
from pytest_sopbench.reports.html.procedure import shaded_procedures
from pytest_sopbench.reports.links import Link
from pytest_sopbench.reports.sections import in_order, sections_of
from pytest_sopbench.reports.text import excerpt, visible
from pytest_sopbench.reports.verdict import headline

_URGENT = ("critical", "stale", "errors", "baseline")
"""The sections that stand above the charts."""
_SCRIPTS = ("elements.js", "address.js", "transcripts.js", "case.js", "page.js")
"""They are joined into one script, and each uses those before it."""


def write_html(run: JudgedRun, path: Path, root: Path) -> None:
    """Write the page. Transcripts that the run lacks are looked for in the recordings under ``root``."""
    import jinja2

    run = in_order(run)
    template, style = _source("page.html"), _source("page.css")
    script = "\n".join(['"use strict";', *map(_source, _SCRIPTS)])
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
    )
    environment.filters.update(percent=formatting.percent, interval=formatting.interval, excerpt=excerpt)
    environment.filters.update(address=partial(_address, run))
    environment.tests.update(
        table=lambda block: isinstance(block, Table), line=lambda block: isinstance(block, Line)
    )
    sections, rates = sections_of(run, without=("failures", "misses")), bars(run)
    cases = json.dumps(case_list(run, root), ensure_ascii=False, separators=(",", ":"))
    page = environment.from_string(template).render(
        verdict=headline(run),
        setups=formatting.listed(_setup_titles(run)),
        urgent=[section for section in sections if section.name in _URGENT],
        sections=[section for section in sections if section.name not in _URGENT],
        bars=rates,
        scatter=scatter(rates),
        procedures=shaded_procedures(run),
        cases=cases.replace("<", "\\u003c"),
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src '{_hash(style)}'; script-src '{_hash(script)}'",
    )
    save_report(path, page)


def _source(name: str) -> str:
    return (files(__name__) / name).read_text(encoding="utf-8")


def _address(run: JudgedRun, link: Link) -> str:
    """A link's target, as address.js reads it."""
    view = {}
    if link.row:
        view["row"] = formatting.row_name(link.row, run)
    if link.where:
        view.update([link.where])
    if link.case is not None:
        view["case"] = link.case
    return "#" + urlencode({name: visible(value) for name, value in view.items()})


def _shown(value: object) -> object:
    # Markup is a subclass of str, and has been through here already or is our own.
    return visible(value) if type(value) is str else "" if value is None else value


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _setup_titles(run: JudgedRun) -> list[str]:
    setups: dict[Row, list[CaseResult]] = {}
    for row, results in run.by_row.items():
        setups.setdefault(row._replace(suite=""), []).extend(results)
    return [formatting.setup_title(setup, results) for setup, results in setups.items()]
