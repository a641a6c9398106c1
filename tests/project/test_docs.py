"""The manual's commands and examples run, against scripted replies where they name a model."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support.loopback import Reply

import pytest_sopbench
from pytest_sopbench.plugin.options import OPTIONS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.S | re.M)


def run_commands(project, page):
    """Returns all that they printed. ``make`` and ``pip`` are run by the CI script."""
    printed = []
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *args = shlex.split(line, comments=True)
        if program == "echo":
            with (project.path / args[-1]).open("a", encoding="utf-8") as file:
                file.write(args[0] + "\n")
        elif program in ("pytest", "sopbench"):
            result = project.run(*args) if program == "pytest" else None
            status, text = (result.ret, result.text) if result else project.sopbench(*args)
            assert status == line.endswith("# fails"), f"{line}\n{text}"
            printed.append(text)
        else:
            assert program in ("make", "pip", "export")
    return "\n".join(printed)


def test_the_readmes_commands(project, server):
    from pytest_sopbench.loaders.anchors import bundled_suites
    from pytest_sopbench.loaders.native import load_native

    labels = {case.id: case.expected for case in load_native(bundled_suites()["refunds"]).cases}
    server.script = lambda request: json.dumps(labels[re.search(r"ORD-\d+", request.user)[0]])
    assert "replayed 10 of 10" in run_commands(project, "README.md")


def test_the_readmes_table_is_what_the_real_models_recordings_give(project):
    shutil.copytree(ROOT / "examples/local_model", project.path, dirs_exist_ok=True)
    result = project.run("--sop-record=none", "--sop-min-tsr=75%")
    assert (result.ret, result.calls) == (0, 0)
    assert blocks("README.md", "text")[0] in result.text


def expense_clerk(request):
    results = [json.loads(text) for text in request.results]
    if not results:
        return Reply(calls=[("get_claim", {"claim_id": re.search(r"C-\d+", request.user)[0]})])
    if not results[0]["has_receipt"] and results[0]["amount"] > 25:
        return "reject"
    if len(results) == 1:
        return Reply(calls=[("get_limit", {"category": results[0]["category"]})])
    return "escalate" if results[0]["amount"] > results[1]["limit"] else "approve"


def test_the_tutorials_commands(project, server):
    (project.path / "pytest.ini").unlink()
    server.script = expense_clerk
    printed = run_commands(project, "docs/guides/test-your-agent.md")
    assert (
        re.search(r"`(20 stale: .*?)`", (ROOT / "docs/guides/test-your-agent.md").read_text(encoding="utf-8"))[1] in printed
    )
    assert (project.path / "report.html").exists()


def test_the_examples_of_hooks(project):
    project.write("conftest.py", "\n".join(blocks("docs/reference/python.md", "python")))
    project.write("first.quiz", "two=2\nthree=question: three")
    result = project.run("--sop-model=echo", "-s")
    assert result.statuses == {"two": "wrong", "three": "wrong"}
    assert "0 passed" in result.text


def test_the_reference_names_every_option_and_public_name():
    page = (ROOT / "docs/reference/options.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(--sop-[a-z-]+)", page, re.M)) == {option.flag for option in OPTIONS}
    assert [name for name in pytest_sopbench.__all__ if f"`{name}`" not in page] == []
    for name in pytest_sopbench.__all__:
        assert getattr(pytest_sopbench, name).__name__ == {"Run": "JudgedRun"}.get(name, name)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
