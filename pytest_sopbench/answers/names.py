"""The names under which a reply may give each output."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property, lru_cache

_NOT_A_LETTER = re.compile(r"[\W_]+")
_LONGEST_NAME = 500
_REVISED = ("final", "correct", "corrected", "revised", "updated")
_ANY_OUTPUT = (
    "answer",
    "finalanswer",
    "finaldecision",
    "correcteddecision",
    "reviseddecision",
    "correction",
    "corrected",
)
# These usually wrap a report, so they count only when nothing better names the output.
_WRAPPERS = ("finaloutput", "finalresponse", "finalresult")


def field_key(name: str) -> str:
    """Return a field name without case, spacing or punctuation: `Risk level` gives `risklevel`."""
    folded = unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).casefold()
    return _NOT_A_LETTER.sub("", folded) or folded.strip()


@dataclass(frozen=True)
class Label:
    """A name that stands for an output."""

    key: str
    output: str
    own: bool = False
    weak: bool = False

    @property
    def corrects(self) -> bool:
        """Whether the name itself says that it replaces an answer, as "Corrected total" does."""
        return not self.own and self.key.startswith(("correct", "revised", "updated"))


class Names:
    """Looks up labels for one list of outputs."""

    def __init__(self, outputs: tuple[str, ...]) -> None:
        self.outputs = outputs
        self._exact = {output: Label(field_key(output), output, own=True) for output in outputs}
        own = list(self._exact.values())
        labels = _generic_labels(outputs[0]) if len(own) == 1 else []
        labels += [Label(word + label.key, label.output) for label in own for word in _REVISED]
        labels += [Label("overall" + label.key, label.output, weak=True) for label in own]
        self._loose = {label.key: label for label in labels + own}
        for label in own:
            if sum(label.key == other.key for other in own) > 1:
                self._loose.pop(label.key, None)

    def find(self, name: str) -> Label | None:
        """Return the label that a tag, key or heading stands for."""
        return self._exact.get(name) or self._loose.get(field_key(name))

    @cached_property
    def pattern(self) -> str:
        """A regular expression for any label, however it is spaced."""
        gap = r"[ _\-\\./()'’]{0,2}+"
        spellings = [(len(key), gap.join(map(re.escape, key))) for key in self._loose]
        spellings += [(len(name), re.escape(name)) for name in self.outputs]
        initials = {name[0] for name in (*self._loose, *self.outputs) if name}
        if not initials:
            return "(?!)"
        choices = "|".join(spelling for size, spelling in sorted(spellings, reverse=True) if size)
        # Looking at one letter first makes a search through a long text several times faster.
        return f"(?=[{re.escape(''.join(sorted(initials)))}])(?:{choices})"


def _generic_labels(output: str) -> list[Label]:
    weak = (*_WRAPPERS, "decision") if field_key(output) == "finaldecision" else _WRAPPERS
    strong = (*_ANY_OUTPUT, *(word + "answer" for word in _REVISED))
    return [Label(key, output, weak=key in weak) for key in weak + strong]


@lru_cache(maxsize=256)
def names_for(outputs: tuple[str, ...]) -> Names:
    """Return the labels of these outputs, built once a suite."""
    return Names(outputs)
