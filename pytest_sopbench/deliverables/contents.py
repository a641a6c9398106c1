"""The bundled ``deliverables`` suite imports these, and so do users' copies of it."""

from pytest_sopbench.checks.deliverables.contents import as_json, as_table

__all__ = ["as_json", "as_table"]
