"""Attributes of other libraries that are replaced for a while."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

Patch = tuple[object, str, object]
"""An owner, the name of its attribute, and the new value."""

_INHERITED = object()


@contextmanager
def applied(patches: Iterable[Patch]) -> Iterator[None]:
    """As ``mock.patch.object`` for each, at a tenth of its cost, which every case pays."""
    originals = []
    try:
        for owner, name, value in patches:
            originals.append((owner, name, vars(owner).get(name, _INHERITED)))
            setattr(owner, name, value)
        yield
    finally:
        for owner, name, original in reversed(originals):
            if original is _INHERITED:
                delattr(owner, name)
            else:
                setattr(owner, name, original)
