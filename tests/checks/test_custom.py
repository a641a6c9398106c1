"""What a check returns is read like an assert, however the check is written and wherever it is named."""

import cProfile
import functools
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from pytest_sopbench.checks.custom import hook_check
from pytest_sopbench.core.errors import InfrastructureError, SuiteError

HEAD = """
import contextlib, functools, inspect, re
from pytest_sopbench import Verdict
from pytest_sopbench.answers import matches

_CARD = re.compile("card")

def _failure(): return Verdict("check", False, "no")
def _quiet(case, episode): assert True
def _forbid(episode, tool): assert not episode.calls(tool)
def _calls(case, episode): return episode.calls('login')
def _failing(found): return [item for item in found if not item.passed]
def _find(episode):
    for call in episode.log:
        return call

def _handing_on(function):
    def wrapper(*args): return function(*args)
    return wrapper

def _keeping(function):
    def wrapper(*args):
        result = function(*args)
        "".strip()
        return result
    return wrapper

def _awaiting(function):
    async def wrapper(case, episode):
        result = function(case, episode)
        return await result if inspect.isawaitable(result) else result
    return wrapper
"""
FORMS = {
    "function": "def check(case, episode):\n    BODY",
    "async": "async def check(case, episode):\n    BODY",
    "partial": "def _check(limit, case, episode):\n    BODY\ncheck = functools.partial(_check, 3)",
    "object": "class _Check:\n  def __call__(self, case, episode):\n    BODY\ncheck = _Check()",
    "lambda": "def _check(case, episode):\n    BODY\ncheck = lambda case, episode: _check(case, episode)",
    "decorated": "@_keeping\n@_handing_on\ndef check(case, episode):\n    BODY",
    "decorated once": "@_keeping\ndef check(case, episode):\n    BODY",
    "async decorated": "@_handing_on\n@_awaiting\nasync def check(case, episode):\n    BODY",
}
FALSE = [
    "return False",
    "return 0",
    "return re.search('card', 'text')",
    "return _CARD.search('text')",
    "return re.findall('card', 'text')",
    "return episode.calls('login')",
    "return episode.outputs.get('reason')",
    "return [call for call in episode.log]",
    "return next(iter(episode.log), None)",
    "return episode.log and episode.log[0].succeeded",
    "return _find(episode)",
    "return None if case else re.search('card', 'text')",
    "found = []\n    for call in episode.log: found.append(call)\n    return found",
    "found = re.findall('card', 'text')\n    if not case: return _failure()\n    return found",
    "with contextlib.nullcontext():\n        return re.search('card', 'text')",
    "try:\n        return re.search('card', 'text')\n    finally:\n        len('')",
    "return (\n        re.search('card', 'text')\n    )",
    "return re.search('card', 'text') if case else None",
    "_quiet(case, episode); found = re.search('card', 'text'); return found",
    "if not case: return\n    return re.search('card', 'text')",
    "if not case: return _failure()\n    return re.search('card', 'text')",
    "if not case: return _failure()\n    return _CARD.search('text')",
    "return [_failure()]",
    "yield _failure()",
    "assert episode.log",
]
TRUE = [
    "return True",
    "assert case",
    "return None",
    "with contextlib.nullcontext():\n        assert case",
    "try:\n        return\n    finally:\n        len('')",
    "for call in _calls(case, episode): assert False",
    "return []",
    "return re.search('card', 'a card')",
    "if case: return\n    return re.search('card', 'text')",
    "if re.search('card', 'text'): return False",
    "if re.search('card', 'text'): return _failure()",
    "return False if re.search('card', 'text') else None",
    "return [Verdict('check', False) for call in episode.log]",
    "return next((_failure() for call in episode.log), None)",
    "return _failing([Verdict('check', True)])",
    "found = []\n    for call in episode.log: found.append(_failure())\n    return found",
    "return _forbid(episode, 'login')",
    "if not case: yield _failure()",
]
RULE = '[[rules]]\ncall = "issue_refund"\n'
FRAUD = ("check_fraud", "A")
REFUND = ("issue_refund", "A", 50)
LOOK = ("get_order", "A")


def status(shop, source):
    shop.load('checks = ["checks.py"]', checks=HEAD + source)
    return shop.play().status


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_false_result_fails(shop, form):
    assert [body for body in FALSE if status(shop, form.replace("BODY", body)) != "wrong"] == []


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_check_with_nothing_to_report_passes(shop, form):
    assert [body for body in TRUE if status(shop, form.replace("BODY", body)) != "passed"] == []


def test_a_check_with_no_source_must_return_true(shop):
    scope = {}
    exec("def check(case, episode): pass", scope)
    shop.suite = replace(shop.load(), checks=(hook_check(scope["check"]),))
    assert shop.play().status == "wrong"


def test_an_annotation_says_that_a_list_is_of_verdicts(shop):
    assert status(shop, "def check(case, episode) -> list[Verdict]: return list(episode.log)") == "passed"


def test_the_calls_that_were_found_are_true(shop):
    shop.load('checks = ["checks.py"]', checks="def check(case, episode): return episode.calls('login')")
    assert shop.play(("login", "right")).status == "passed"
    assert (
        shop.play().reason
        == 'check check failed: it returned [] (with nothing to report, write "return None")'
    )


@pytest.mark.parametrize(
    "body",
    [
        "return 'rude'",
        "return ''",
        "return ['rude']",
        "return 0.2",
        "return [False]",
        "yield False",
        "yield from (); return False",
    ],
)
def test_what_may_be_a_complaint_or_a_score_is_an_error(shop, body):
    with pytest.raises(InfrastructureError, match="it must"):
        status(shop, f"def check(case, episode): {body}")


def test_a_critical_verdict_outlives_a_crash_on_an_unfinished_case(shop):
    check = "def check(case, episode):\n    yield Verdict('leak', False, critical=True)\n    episode.log[0]"
    shop.load('checks = ["checks.py"]', checks=HEAD + check)
    assert shop.play(finish=False).critical


def test_a_hooks_check_that_crashes_on_an_unfinished_case_is_an_error(shop):
    shop.suite = replace(shop.load(), checks=(hook_check(lambda case, episode: episode.log[0]),))
    with pytest.raises(InfrastructureError, match="IndexError"):
        shop.play(finish=False)


def test_a_profiler_goes_on_after_a_check(shop):
    with cProfile.Profile():
        before = sys.getprofile()
        assert status(shop, "def check(case, episode): pass") == "passed"
        assert sys.getprofile() is before


SHARED = """
def polite(c, e): return False
def contains(text, phrase): return phrase in text
def is_refund(case, episode): return False
"""


@pytest.mark.parametrize(
    ("checks", "failed"),
    [
        ("from shared import polite", ["polite"]),
        ("from shared import polite as kind\nALL = [kind]", ["kind"]),
        ("from shared import *", ["is_refund"]),
        (
            "from shared import contains, is_refund\ndef own(case, episode):\n"
            "    return contains('a', 'a') and not is_refund(case, episode)",
            [],
        ),
        (
            "from re import search\nfrom operator import eq\nfrom pytest_sopbench.answers import matches\n"
            "from pytest_sopbench import Verdict, tool\ndef own(case, episode): pass",
            [],
        ),
    ],
)
def test_an_imported_check_runs_and_an_imported_helper_does_not(shop, checks, failed):
    shop.load('checks = ["checks.py"]', checks=checks, shared=SHARED)
    assert shop.play().failed_checks == failed


@pytest.mark.parametrize(
    ("result", "expected"),
    [("re.search('x', 'y')", "wrong"), ("episode.log[9:]", "wrong"), ("None", "passed"), ("True", "passed")],
)
def test_a_hooks_check_is_read_by_the_same_rule(project, result, expected):
    project.suite(cases=1)
    project.write(
        "conftest.py", f"import re\ndef pytest_sop_checks(): return [lambda case, episode: {result}]"
    )
    assert project.run("--sop-agent=reference").statuses == {"A1": expected}


OPTIMIZED = """
from dataclasses import replace
from pathlib import Path
from pytest_sopbench.loaders.native import load_native
from pytest_sopbench.checks.custom import hook_check
from pytest_sopbench.runner.play import run_offline

def outside(case, episode):
    assert False

suite = load_native(Path("suite.toml").absolute())
print(run_offline(suite, suite.cases[0], lambda task: "approve")[1].failed_checks)
run_offline(replace(suite, checks=(hook_check(outside),)), suite.cases[0], lambda task: "approve")
"""


def test_no_assert_is_lost_under_optimization(shop):
    shop.write('checks = ["checks.py"]', checks="def inside(case, episode): assert False", script=OPTIMIZED)
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-O", "script.py"]
    run = subprocess.run(
        command, cwd=shop.folder, env=environment, capture_output=True, text=True, check=False
    )
    assert run.stdout == "['inside']\n"
    assert "python -O removed the asserts of outside" in run.stderr


def test_our_own_checks_keep_their_type_through_the_hook(shop):
    for check in shop.load(RULE + "forbidden = true").checks:
        assert hook_check(check) is check


def test_a_hooks_check_is_named_after_its_function():
    def brief(limit, case, episode):
        return False

    assert hook_check(functools.partial(brief, 3)).__name__ == "brief"


def test_a_check_may_be_an_object_that_cannot_be_hashed(shop):
    check = "class Quiet(list):\n    def __call__(self, case, episode): return None\nquiet = Quiet()"
    shop.load('checks = ["checks.quiet"]', checks=check)
    assert shop.play().status == "passed"


@pytest.mark.parametrize(
    "checks",
    [
        "import pytest\ndef polite(case, episode): pytest.fail('rude')",
        "async def polite(case, episode): assert False, 'rude'",
    ],
)
def test_a_check_may_fail_as_a_test_does(shop, checks):
    shop.load('checks = ["checks.py"]', checks=checks)
    result = shop.play()
    assert result.status == "wrong"
    assert result.reason == "check polite: rude"


@pytest.mark.parametrize("outcome", ["skip", "xfail"])
def test_a_check_cannot_take_its_case_out_of_the_rates(shop, outcome):
    shop.load(
        'checks = ["checks.py"]', checks=f"import pytest\ndef shy(case, episode): pytest.{outcome}('no')"
    )
    with pytest.raises(BaseException, match="a check cannot skip its case") as raised:
        shop.play()
    assert raised.type is InfrastructureError


CHECKS = """
from pytest_sopbench import Verdict
from pytest_sopbench.constraints import predicate

def brief(case, episode):
    assert len(episode.log) < 2, "too many calls"

def looked(case, episode):
    return episode.outputs["decision"] != "" and episode.log[0].tool == "get_order"

def _idle(case, episode):
    yield Verdict("idle", not episode.log, "it made a call", critical=True)

def _talks(case, episode):
    return ""

untouched = predicate(lambda now: not now.state["orders"]["A"]["refunded"], name="untouched")
"""


@pytest.mark.parametrize(
    ("checks", "failed"),
    [
        ('"checks.py"', ["brief", "looked"]),
        ('["checks:_idle", "checks.untouched", "brief"]', ["idle", "untouched", "brief"]),
    ],
)
def test_the_suites_own_checks(shop, checks, failed):
    shop.load(f"checks = {checks}", checks=CHECKS)
    result = shop.play(FRAUD, REFUND)
    assert result.failed_checks == failed
    assert "check brief: too many calls" in result.reason


def test_a_check_that_breaks_passes_nothing(shop):
    shop.load('checks = "checks.py"', checks=CHECKS)
    assert shop.play(LOOK).status == "passed"
    assert shop.play(finish=False).status == "incomplete"
    with pytest.raises(InfrastructureError, match="the check looked raised IndexError"):
        shop.play()
    shop.load('checks = "_talks"')
    with pytest.raises(InfrastructureError, match="must return a boolean"):
        shop.play()


def test_a_function_that_is_no_check_is_refused_at_load(shop):
    with pytest.raises(SuiteError, match=r"Write def total\(case, episode\)"):
        shop.load('checks = "checks.py"', checks="def total(order): return 1")
