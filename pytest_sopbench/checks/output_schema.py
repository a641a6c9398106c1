"""The JSON Schema that a reply must satisfy. No reference is ever fetched."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pytest_sopbench.checks.differences import path_text
from pytest_sopbench.core.errors import SuiteError
from pytest_sopbench.core.json_data import shorten

if TYPE_CHECKING:
    from jsonschema import ValidationError

_REF_FIX = 'Nothing is fetched: put the definition under "$defs" and write "#/$defs/NAME".'


class OutputSchema:
    """A schema whose validator is built when first needed. ``origin`` names it in messages."""

    def __init__(self, document: Mapping[str, Any], origin: str) -> None:
        self.document, self.origin = document, origin

    def verify(self) -> None:
        """Raise ``SuiteError`` unless the schema can be used."""
        self.errors({})

    def errors(self, value: Any) -> list[ValidationError]:
        from referencing.exceptions import Unresolvable

        try:
            return list(self._validator.iter_errors(value))
        except Unresolvable as error:
            raise SuiteError(f"{self.origin}: {error.ref!r} is not in this schema. {_REF_FIX}") from None
        except RecursionError:
            raise SuiteError(f"{self.origin}: a $ref leads back to itself. Break the loop.") from None

    def fault(self, value: Any) -> str | None:
        """The place where a value breaks the schema, and how."""
        from jsonschema.exceptions import best_match

        error = best_match(self.errors(value))
        return None if error is None else f"{path_text(error.absolute_path)}: {shorten(error.message)}"

    def unlisted(self, value: Any) -> list[tuple[str | int, ...]]:
        """The paths at which a value is not one of the choices that the schema lists."""
        errors = _with_causes(self.errors(value))
        return [tuple(error.absolute_path) for error in errors if error.validator in ("enum", "const")]

    @cached_property
    def names(self) -> frozenset[str]:
        """The properties that it declares, at any depth."""
        tables = (node.get("properties") for _, node in _objects(self.document, ()))
        return frozenset(name for table in tables if isinstance(table, dict) for name in table)

    @cached_property
    def choices(self) -> tuple[Any, ...]:
        """The values that its ``enum``s list, at any depth."""
        lists = (node.get("enum") for _, node in _objects(self.document, ()))
        return tuple(value for values in lists if isinstance(values, list) for value in values)

    @cached_property
    def _validator(self) -> Any:
        from jsonschema import SchemaError, validators
        from referencing import Registry

        if not isinstance(self.document.get("$schema", ""), str):
            raise SuiteError(f"{self.origin}, at $schema: this is not a draft's address. Remove it.")
        kind = validators.validator_for(self.document, default=validators.Draft202012Validator)
        try:
            kind.check_schema(dict(self.document))
        except SchemaError as error:
            raise self._invalid(error) from None
        self._check_references(kind.META_SCHEMA["$schema"])
        exact = validators.extend(kind, {"multipleOf": _multiple_of})  # type: ignore[no-untyped-call]
        # Given a registry, even an empty one, jsonschema opens no address.
        return exact(self.document, registry=Registry())

    def _invalid(self, error: Any) -> SuiteError:
        causes = [error, *error.context]
        choices = next((cause.validator_value for cause in causes if cause.validator == "enum"), None)
        fix = f"Use one of: {', '.join(map(str, choices))}." if choices else "Correct or remove it."
        place = path_text(error.absolute_path)
        return SuiteError(f"{self.origin}, at {place}: not a valid schema: {shorten(error.message)}. {fix}")

    def _check_references(self, draft: str) -> None:
        from referencing import Registry
        from referencing.exceptions import Unresolvable
        from referencing.jsonschema import specification_with

        root = specification_with(draft).create_resource(self.document)
        paths = {id(node): path for path, node in _objects(self.document, ())}
        pending: list[tuple[Any, Any]] = [(root, Registry().resolver_with_root(root))]
        for resource, resolver in pending:
            pending += [(inner, resolver.in_subresource(inner)) for inner in resource.subresources()]
            node = resource.contents
            for keyword in ("$ref", "$dynamicRef"):
                try:
                    if isinstance(node, dict) and keyword in node:
                        resolver.lookup(str(node[keyword]))
                except (Unresolvable, ValueError):
                    place = f"{self.origin}, at {path_text(paths[id(node)])}"
                    raise SuiteError(
                        f"{place}: {node[keyword]!r} is not in this schema. {_REF_FIX}"
                    ) from None


def _objects(node: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], dict[str, Any]]]:
    if isinstance(node, dict):
        yield path, node
    if isinstance(node, dict | list):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _objects(child, (*path, step))


def _with_causes(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    for error in errors:
        yield error
        yield from _with_causes(error.context or ())


def _multiple_of(validator: Any, step: float, value: Any, schema: Any) -> Iterator[ValidationError]:
    """In binary floating point, 19.99 is no multiple of 0.01."""
    from jsonschema import ValidationError

    if validator.is_type(value, "number"):
        finite = isinstance(value, int) or math.isfinite(value)
        if not finite or Fraction(str(value)) % Fraction(str(step)):
            yield ValidationError(f"{value!r} is not a multiple of {step}")
