"""What the package imports is what ``pyproject.toml`` declares."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]


def normalised(name):
    return re.match(r"[\w.-]+", name)[0].lower().replace("_", "-")


def imported_packages():
    for path in (ROOT / "pytest_sopbench").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((alias.name.partition(".")[0], path) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0], path


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [needs for name, needs in project["optional-dependencies"].items() if name != "dev"]
    declared = {normalised(need) for needs in (project["dependencies"], *extras) for need in needs}
    providers = packages_distributions()
    undeclared = {
        package
        for package, _ in imported_packages()
        if package not in (*sys.stdlib_module_names, "pytest_sopbench")
        and declared.isdisjoint(map(normalised, providers.get(package, [package])))
    }
    assert undeclared == set()


def test_one_file_imports_vcrpy():
    assert {path.name for package, path in imported_packages() if package == "vcr"} == {"vcrpy.py"}
