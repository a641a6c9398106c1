"""What we rely on in openpyxl and Python, beyond their public interfaces."""

import io
import sys
import zipfile
from types import ModuleType

import openpyxl

from pytest_sopbench.files.modules import run_module
from pytest_sopbench.files.workbook import sheet_xml


def test_openpyxl_still_tells_where_a_sheet_is_stored():
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.create_sheet("second").merge_cells("A1:A2")
    book.save(saved)
    sheet = openpyxl.load_workbook(saved, read_only=True)["second"]
    assert b'mergeCell ref="A1:A2"' in sheet_xml(zipfile.ZipFile(saved), sheet)


def test_python_still_imports_through_a_modules_own_builtins(tmp_path):
    path, module, stand_in = tmp_path / "own.py", ModuleType("own"), ModuleType("neighbour")
    path.write_text("import json, neighbour\ndef late():\n    import neighbour\n    return neighbour\n")
    run_module(module, path, lambda name, fromlist, level: stand_in if name == "neighbour" else None)
    assert module.neighbour is stand_in
    assert module.late() is stand_in
    assert module.json is sys.modules["json"]
    assert "neighbour" not in sys.modules
