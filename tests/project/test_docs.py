"""The manual's commands and examples run, against scripted replies where they name a model."""

import json
import re
import runpy
import subprocess
import sys
import tomllib
from pkgutil import iter_modules

import pytest
from support.tutorial import ROOT, TUTORIAL, follow, refund_desk

import pytest_sopbench
from pytest_sopbench.cli import commands
from pytest_sopbench.loaders.anchors import bundled_suites
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.plugin.options import OPTIONS

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.S | re.M)


def follow_in(project, text):
    def run(program, *args):
        if program == "sopbench":
            return project.sopbench(*args)
        result = project.run(*args)
        return result.ret, result.text

    return follow(text, project.path, run)


@pytest.fixture
def solves_refunds(server):
    labels = {case.id: case.expected for case in load_native(bundled_suites()["refunds"]).cases}
    server.script = lambda request: json.dumps(labels[re.search(r"ORD-\d+", request.user)[0]])


def test_the_demo_shows_the_readmes_regression_on_one_screen(tmp_path):
    demo = [sys.executable, ROOT / "examples/local_model/demo.py", "--folder", tmp_path]
    shown = subprocess.run(demo, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(shown) <= 30
    assert [line for line in blocks("README.md", "text")[0].splitlines() if line not in shown] == []
    assert (tmp_path / "demo/report.html").is_file()


def test_the_tutorial_ends_in_a_gate_that_needs_no_key(project, server, monkeypatch):
    server.script = refund_desk
    printed = follow_in(project, read(TUTORIAL))
    assert "replayed 20 of 20" in printed
    assert "20 stale" in printed
    assert (project.path / "report.html").exists()

    monkeypatch.setenv("CI", "true")
    project.without_keys()
    pull_request = project.run()
    assert pull_request.ret == 1
    assert pull_request.calls == 0
    assert "regressed against baseline.json" in pull_request.text


def test_the_tutorials_agent_needs_only_a_little_glue():
    assert "sopbench" not in read("examples/refund_desk/shop.py")
    assert len(blocks(TUTORIAL, "python")[0].splitlines()) <= 10
    assert read("examples/refund_desk/refunds/cases.csv").startswith(blocks(TUTORIAL, "csv")[0])


def test_the_comparison_of_models(project, server, solves_refunds):
    printed = follow_in(project, read("docs/guides/compare-models.md"))
    assert printed.count("replayed 10 of 10") == 2
    assert len(server.served) == 20


def test_the_sample_suite(project):
    assert "20 passed" in follow_in(project, read("docs/guides/suites.md"))


def test_the_examples_of_hooks(project):
    project.write("conftest.py", "\n".join(blocks("docs/reference/python.md", "python")))
    project.write("first.quiz", "two=2\nthree=question: three")
    result = project.run("--sop-model=echo", "-s")
    assert result.statuses == {"two": "wrong", "three": "wrong"}
    assert "0 passed" in result.text


def test_the_page_of_options_is_current():
    page = runpy.run_path(str(ROOT / "docs/make_options.py"))["page"]()
    assert read("docs/reference/options.md") == page, "run python docs/make_options.py"


def test_the_reference_has_every_public_name():
    page = read("docs/reference/python.md")
    assert [name for name in pytest_sopbench.__all__ if f"`{name}`" not in page] == []
    for name in pytest_sopbench.__all__:
        assert getattr(pytest_sopbench, name).__name__ == {"Run": "JudgedRun"}.get(name, name)


def test_the_options_and_commands_that_pages_name_exist():
    text = "\n".join(read(page) for page in PAGES)
    assert set(re.findall(r"--sop-[a-z-]+", text)) <= {option.flag for option in OPTIONS}
    modules = {module.name.replace("_", "-") for module in iter_modules(commands.__path__)}
    assert set(re.findall(r"(?:^|`|\$ )sopbench ([a-z][a-z-]+)", text, re.M)) <= modules


def test_the_examples_of_toml_parse():
    for page in PAGES:
        for block in blocks(page, "toml"):
            assert tomllib.loads(block)


def test_the_manual_is_short():
    words = {page: len(read(page).split()) for page in PAGES}
    assert sum(words.values()) <= 22_500
    assert sum(words[page] for page in ROOT.glob("docs/guides/*.md")) <= 6_000


def test_the_index_lists_every_page():
    index = read("docs/README.md")
    for page in ROOT.glob("docs/*/*.md"):
        assert f"({page.parent.name}/{page.name})" in index


def anchors(page):
    """The ids that GitHub gives to a page's headings."""
    prose = re.sub(r"```.*?```", "", read(page), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    examples = [page for page in ROOT.glob("examples/**/README.md") if "node_modules" not in page.parts]
    for page in [*PAGES, ROOT / "CHANGELOG.md", *examples]:
        prose = re.sub(r"```.*?```|`.*?`", "", read(page), flags=re.S)
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []
