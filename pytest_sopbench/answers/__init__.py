"""Find the final answer in a reply, and compare it with the expected one."""

from pytest_sopbench.answers.names import field_key
from pytest_sopbench.answers.reader import json_objects, read_answer
from pytest_sopbench.answers.values import canonical, matches

__all__ = ["canonical", "field_key", "json_objects", "matches", "read_answer"]
