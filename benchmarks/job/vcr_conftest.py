"""pytest-recording, matching on the whole body, with one test and one cassette for each case."""

import csv
import os

import pytest


def pytest_generate_tests(metafunc):
    with open("cases.csv", newline="") as file:
        metafunc.parametrize("row", list(csv.DictReader(file)), ids=lambda row: row["case"])


@pytest.fixture(scope="session")
def vcr_config():
    return {"match_on": ["method", "path", os.environ["BODY_MATCHER"]], "serializer": "json"}
