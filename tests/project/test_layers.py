"""The import layers of docs/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "pytest_sopbench"


def layers():
    rows = re.findall(
        r"^\| (\d+) \| (.*?) \|", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.M
    )
    return {name: int(number) for number, names in rows for name in re.findall(r"`(\w+)`", names)}


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif not (isinstance(node, ast.If) and getattr(node.test, "id", "") == "TYPE_CHECKING"):
            yield from imports(ast.iter_child_nodes(node))


def every_import():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        # The sample is a user's suite, which sopbench init copies.
        if part != "__init__" and "sample" not in path.parts:
            for name in imports(ast.parse(path.read_bytes()).body):
                yield part, name.split(".")


def test_no_part_imports_from_a_higher_layer_or_in_a_circle():
    layer, needs = layers(), {part: set() for part, _ in every_import()}
    for part, name in every_import():
        if name[0] == "pytest_sopbench" and name[1] != part:
            needs[part].add(name[1])
    assert needs.keys() <= layer.keys()
    assert (
        sorted((part, other) for part in needs for other in needs[part] if layer[other] > layer[part]) == []
    )
    TopologicalSorter(needs).prepare()


def test_only_the_plugin_and_the_command_import_pytest():
    assert {part for part, name in every_import() if name[0] in ("pytest", "_pytest")} == {"plugin", "cli"}
