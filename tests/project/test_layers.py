"""The packages import each other in the order of docs/contributing/architecture.md, and never in a circle."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "pytest_sopbench"
PUBLIC_MODULES = {"__init__", "constraints", "deliverables", "risks", "rules"}


def documented_order():
    page = (ROOT / "docs/contributing/architecture.md").read_text(encoding="utf-8")
    return re.findall(r"^\| `(\w+)/` \|", page, re.M)


def modules():
    found = {}
    for path in PACKAGE.rglob("*.py"):
        # The sample is a user's suite, which sopbench init copies.
        if "sample" not in path.parts:
            found[".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")] = path
    return found


def imports():
    """What each module imports, late imports and those for type checkers included."""
    known = modules()
    graph = {}
    for name, path in known.items():
        graph[name] = set()
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                graph[name].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for alias in node.names:
                    submodule = f"{node.module}.{alias.name}"
                    graph[name].add(submodule if submodule in known else node.module)
    return graph


def package_of(module):
    return (*module.split("."), "__init__")[1]


def test_the_architecture_page_lists_every_package():
    assert {package_of(module) for module in modules()} == {*documented_order(), *PUBLIC_MODULES}


def test_a_package_imports_only_from_those_before_it():
    order = documented_order()
    upward = []
    for module, imported in imports().items():
        if package_of(module) in PUBLIC_MODULES:
            continue
        allowed = order[: order.index(package_of(module)) + 1]
        for other in imported:
            if other.startswith("pytest_sopbench") and package_of(other) not in allowed:
                upward.append((module, other))
    assert upward == []


def test_no_modules_import_each_other_in_a_circle():
    graph = imports()
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


def test_only_the_plugin_and_the_command_import_pytest():
    importers = set()
    for module, imported in imports().items():
        if any(other.partition(".")[0] in ("pytest", "_pytest") for other in imported):
            importers.add(package_of(module))
    assert importers == {"plugin", "cli"}
