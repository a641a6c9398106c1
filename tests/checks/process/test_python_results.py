"""What a suite's own Python returns is read for what it says."""

import pytest

from pytest_sopbench.core.errors import InfrastructureError

ONLY_IF = '[[rules]]\ncall = "get_order"\nonly_if = "policy.never"'


@pytest.mark.parametrize(
    "policy",
    [
        "async def never(now): return False",
        "from pytest_sopbench.core.episode import Verdict\ndef never(now): return Verdict('never', False)",
    ],
)
def test_a_false_predicate_is_false_however_it_is_returned(shop, policy):
    shop.load(ONLY_IF, policy=policy)
    assert shop.play(("get_order", "A")).failed_checks == ["get_order:only_if"]


def test_a_predicate_that_yields_is_an_error(shop):
    shop.load(ONLY_IF, policy="def never(now): yield False")
    with pytest.raises(InfrastructureError, match="never yields, and must return True or False"):
        shop.play(("get_order", "A"))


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
    assert (result.status, result.reason) == ("wrong", "check polite: rude")


@pytest.mark.parametrize("outcome", ["skip", "xfail"])
def test_a_check_cannot_take_its_case_out_of_the_rates(shop, outcome):
    shop.load(
        'checks = ["checks.py"]', checks=f"import pytest\ndef shy(case, episode): pytest.{outcome}('no')"
    )
    with pytest.raises(BaseException, match="a check cannot skip its case") as raised:
        shop.play()
    assert raised.type is InfrastructureError


def test_an_action_that_failed_its_success_test_may_be_tried_again(shop):
    shop.load('[[actions]]\ncall = "login"\nallowed = "policy.always"', policy="def always(now): return True")
    assert shop.play(("login", "typo"), ("login", "right")).status == "passed"
    assert shop.play(("login", "right"), ("login", "right")).failed_checks == ["login:at_most"]
