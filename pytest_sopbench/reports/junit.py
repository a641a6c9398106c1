"""Makes a JUnit file agree with the gates."""

from collections.abc import Collection, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from pytest_sopbench.files.atomic import save_report
from pytest_sopbench.reports.text import visible

MARK = "sopbench-miss"
"""A property by which the test case of a miss is found again. It does not stay in the file."""


def correct_junit(path: Path, forgiven: Collection[str], failures: Sequence[str]) -> None:
    """Turn the failures with these marks into expected ones, and add a test case for why the run fails."""
    root = ElementTree.parse(path).getroot()
    suite = next(root.iter("testsuite"))
    for case in suite.iter("testcase"):
        failure = case.find("failure")
        if _take_mark(case) in forgiven and failure is not None:
            failure.tag = "skipped"
            failure.attrib = {"type": "pytest.xfail", "message": f"forgiven: {failure.get('message')}"}
            _count(suite, failures=-1, skipped=1)
    if failures:
        _add_verdict(suite, failures)
    _save(path, root)


def write_junit(path: Path, failures: Sequence[str]) -> None:
    """Write a file whose one test case is the verdict, for commands that run no tests."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="sopbench", errors="0", failures="0", skipped="0", tests="0")
    _add_verdict(suite, failures)
    _save(path, root)


def _take_mark(case: Element) -> str | None:
    properties = case.find("properties")
    mark = case.find(f"properties/property[@name='{MARK}']")
    if properties is None or mark is None:
        return None
    properties.remove(mark)
    if len(properties) == 0:
        case.remove(properties)
    return mark.get("value")


def _add_verdict(suite: Element, failures: Sequence[str]) -> None:
    case = SubElement(suite, "testcase", classname="sopbench", name="gates", time="0.000")
    _count(suite, tests=1)
    if failures:
        SubElement(case, "failure", message=visible(failures[0])).text = visible("\n".join(failures))
        _count(suite, failures=1)


def _count(suite: Element, **changes: int) -> None:
    for name, change in changes.items():
        suite.set(name, str(int(suite.get(name, "0")) + change))


def _save(path: Path, root: Element) -> None:
    save_report(path, '<?xml version="1.0" encoding="utf-8"?>' + ElementTree.tostring(root, "unicode"))
