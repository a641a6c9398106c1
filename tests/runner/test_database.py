"""What a recording keeps of a database's changes is equal from run to run, and shows a service's part."""

import random
import uuid

import pytest

from pytest_sopbench.runner.database import changes_between


def refunded(chance, status):
    old, new = (str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(2))
    first = [{"id": old, "status": "open", "at": 1}]
    last = [{"id": old, "status": "closed", "at": 1}, {"id": new, "status": status, "at": chance.random()}]
    by_id = dict(sorted([(old, "closed"), (new, status)]))
    return {"rows": first, "by_id": {old: "open"}}, {"rows": chance.sample(last, 2), "by_id": by_id}


@pytest.mark.parametrize("seed", range(10))
def test_ids_times_and_the_order_of_rows_do_not_count(seed):
    chance = random.Random(seed)
    assert changes_between(*refunded(chance, "paid")) == changes_between(*refunded(chance, "paid"))


def test_another_value_in_a_new_row_counts():
    chance = random.Random(0)
    paid, pending = (changes_between(*refunded(chance, status)) for status in ("paid", "pending"))
    assert paid.keys() - pending.keys()


def test_values_that_move_between_rows_count():
    def accounts(ann, bob):
        return {"accounts": [{"name": "ann", "balance": ann}, {"name": "bob", "balance": bob}]}

    assert len(changes_between(accounts(100, 0), accounts(0, 100))) > 1
    assert changes_between({"queue": ["a", "b"]}, {"queue": ["b", "a"]})
    assert not changes_between(accounts(100, 0), accounts(100, 0))
