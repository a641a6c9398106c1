"""Reads model-written code without running it. This finds mistakes; it does not make code safe."""

import ast
import re
import warnings
from collections.abc import Collection, Iterator, Sequence

from pytest_sopbench.authoring.drafting.shapes import Json, Rejected, Schema, reject
from pytest_sopbench.files.headings import heading_key
from pytest_sopbench.reports.text import visible

IMPORTS = ("collections", "dataclasses", "datetime", "decimal", "enum", "math", "re", "typing")
MAX_CHARACTERS = 200_000

_NEEDLESS = ("eval", "exec", "compile", "open", "input", "globals", "breakpoint", "__import__")
_BLOCK = re.compile(
    r"^(`{3,})(?:python3?|py)?[ \t]*\n(.*?)^\1[ \t]*$", re.MULTILINE | re.DOTALL | re.IGNORECASE
)
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def read_tools(reply: str, schema: Schema, specs: Sequence[Json]) -> str:
    code, tree = _parsed(reply)
    reject(_tool_faults(tree, schema, specs))
    return code


def read_reference(reply: str, schema: Schema, specs: Sequence[Json], clauses: Collection[str]) -> str:
    code, tree = _parsed(reply)
    reject(_reference_faults(tree, schema, specs, clauses))
    return code


def _parsed(reply: str) -> tuple[str, ast.Module]:
    if len(reply) > MAX_CHARACTERS:
        raise Rejected([f"the reply is longer than {MAX_CHARACTERS:,} characters"])
    reply = reply.replace("\r\n", "\n")
    code = max((found[2] for found in _BLOCK.finditer(reply)), key=len, default=reply).strip("\n") + "\n"
    # Either would let the file run as something other than what its reader sees.
    if visible(code) != code or re.search(r"(?m)^[ \t]*#.*coding[:=]", code):
        raise Rejected(["the code must have no invisible characters and no encoding declaration"])
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
            compile(tree, "draft", "exec", dont_inherit=True)
        reject(_common_faults(tree))
    except SyntaxError as error:
        raise Rejected([f"line {error.lineno} is not valid Python: {(error.text or '').strip()}"]) from None
    except (ValueError, RecursionError, MemoryError):
        raise Rejected(["the code is nested too deeply"]) from None
    return code, tree


def _common_faults(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            whole = [alias.name for alias in node.names]
            for name in whole if isinstance(node, ast.Import) else ["." * node.level + (node.module or "")]:
                if name.partition(".")[0] not in (*IMPORTS, "__future__") and name != "pytest_sopbench":
                    yield f"line {node.lineno} imports {name}, which is not allowed"
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in _NEEDLESS:
            yield f"line {node.lineno} calls {ast.unparse(node.func)}, which is not allowed"


def _tool_faults(tree: ast.Module, schema: Schema, specs: Sequence[Json]) -> Iterator[str]:
    functions = {
        node.name: node
        for node in tree.body
        if isinstance(node, _Function) and "tool" in map(ast.unparse, node.decorator_list)
    }
    imported = {
        alias.asname or alias.name
        for node in tree.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for name in sorted({"Context", "ToolError", "tool"} & used - imported):
        yield f"{name} is not imported from pytest_sopbench"
    for name in sorted(functions.keys() - {spec["name"] for spec in specs}):
        yield f"{name} is not one of the specified tools"
    for spec in specs:
        name, wanted = spec["name"], [parameter["name"] for parameter in spec["parameters"]]
        if name not in functions:
            yield f"there is no function {name} under @tool"
        elif sorted(_parameters(functions[name])) != sorted(wanted):
            yield f"{name} must take ({', '.join(['ctx', *wanted])})"
        elif not ast.get_docstring(functions[name]):
            yield f"{name} has no docstring"
    yield from _unknown_keys(tree, "ctx.data", schema.named("id", "input", "data"))


def _parameters(function: _Function) -> list[str]:
    return [arg.arg for arg in (*function.args.args, *function.args.kwonlyargs) if arg.arg != "ctx"]


def _reference_faults(
    tree: ast.Module, schema: Schema, specs: Sequence[Json], clauses: Collection[str]
) -> Iterator[str]:
    agents = [node for node in tree.body if isinstance(node, _Function) and node.name == "agent"]
    if [len(agent.args.args) for agent in agents] != [1]:
        yield "there must be one function agent(task)"
    yield from _unknown_keys(tree, "task.inputs", schema.named("id", "input"))
    for name, *_ in _arguments(tree, "task.tools.call"):
        if isinstance(name, ast.Constant) and name.value not in [spec["name"] for spec in specs]:
            yield f"line {name.lineno} calls {name.value!r}, which is no tool"
    marks = [mark for arguments in _arguments(tree, "task.clause") for mark in arguments]
    if clauses and not marks:
        yield "no clause is marked with task.clause"
    for mark in marks:
        if isinstance(mark, ast.Constant) and str(mark.value) not in clauses:
            yield f"line {mark.lineno} marks {mark.value!r}, which is no clause"


def _arguments(tree: ast.Module, function: str) -> Iterator[list[ast.expr]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and node.args and ast.unparse(node.func) == function:
            yield node.args


def _unknown_keys(tree: ast.Module, mapping: str, known: Sequence[str]) -> Iterator[str]:
    indexed = (node for node in ast.walk(tree) if isinstance(node, ast.Subscript))
    keys = [node.slice for node in indexed if ast.unparse(node.value) == mapping]
    for key in (*keys, *(arguments[0] for arguments in _arguments(tree, f"{mapping}.get"))):
        if isinstance(key, ast.Constant) and heading_key(str(key.value)) not in map(heading_key, known):
            yield f"line {key.lineno} reads {key.value!r}, and {mapping} has only {', '.join(known)}"
