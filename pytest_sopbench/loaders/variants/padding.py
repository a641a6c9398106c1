"""N words (2,000) of irrelevant policy, half before the procedure and half after it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from pytest_sopbench.core.suite import Case, Suite
from pytest_sopbench.core.task import Task
from pytest_sopbench.loaders.variants._stress import chance, reference_given, whole_number

# Office housekeeping, with no figure, numbered step or heading, so that it can neither change an outcome
# nor be taken for a clause. The wording is in recordings, so it must not change.
_PLACES = (
    "bicycle shed, roof garden, staff kitchen, stationery cupboard, staff book swap, piano corner, "
    "table tennis corner, umbrella stand, staff noticeboard, trophy cabinet, courtyard bench, "
    "office aquarium, poster gallery, board game shelf, herb bed, choir's rehearsal space"
)
_KEEPERS = (
    "facilities team, social committee, building caretaker, floor's volunteer, office services desk, "
    "tenants' association"
)
_TIMES = (
    "every spring, before the summer party, at the start of each term, after any redecoration, "
    "when the clocks change, during the autumn tidy-up"
)
_RULES = (
    "The upkeep of {place} rests with {keeper}, who may share the work among colleagues.",
    "Signs near {place} must use the house typeface and are to be dusted {time}.",
    "Ideas for improving {place} go in the suggestion box, which {keeper} empties {time}.",
    "Decorations may be hung around {place} only with fixings that leave the paint unmarked.",
    "The lighting around {place} is to be looked over {time} by {keeper}.",
    "Furniture borrowed from the area of {place} must be carried back, and never dragged.",
    "Colleagues who wish to help with {place} should add their names to the rota kept by {keeper}.",
    "Paint for the walls near {place} is chosen by {keeper} from the muted range.",
    "A sketch of {place} is to be redrawn {time} for the newcomers' welcome leaflet.",
    "Mugs left near {place} are washed {time} and then returned to the common shelf.",
    "Where {place} is out of use for cleaning, {keeper} puts up a card that says so.",
    "Music near {place} must be kept low enough for a conversation to go on beside it.",
    "Worn mats around {place} are to be replaced {time}, and the old ones recycled.",
    "The staff newsletter may feature {place} {time}, provided that {keeper} has seen the wording.",
)
_RULES_IN_A_PARAGRAPH = 5


def apply(suite: Suite, argument: str | None) -> Suite:
    words = whole_number("padding", argument, "the number of words to add", default=2000, most=500_000)
    # One text for the whole suite, so that it is stored, and cached by providers, once.
    before = _policy(words - words // 2, suite.name, "before") + "\n\n---\n\n"
    after = "\n\n---\n\n" + _policy(words // 2, suite.name, "after")

    def padded(case: Case) -> Case:
        if case.sop is not None:
            return replace(case, sop=before + case.sop + after)
        if suite.sop or case.message is None:
            return case
        # As in SOP-Maze, the procedure is part of the message, which may be an input too.
        message = before + case.message + after
        inputs = {name: message if value is case.message else value for name, value in case.inputs.items()}
        return replace(case, message=message, inputs=inputs)

    def bare(value: Any) -> Any:
        return value.removeprefix(before).removesuffix(after) if isinstance(value, str) else value

    def unpadded(task: Task) -> Task:
        inputs = {name: bare(value) for name, value in task.inputs.items()}
        return replace(task, sop=bare(task.sop), message=bare(task.message), inputs=inputs)

    return replace(
        suite,
        sop=suite.sop and before + suite.sop + after,
        cases=tuple(map(padded, suite.cases)),
        reference=reference_given(suite, unpadded),
    )


def _policy(words: int, *seed: str) -> str:
    """Whole sentences, until they come to this many words."""
    kept, sentences = [], _sentences(*seed)
    while words > 0:
        kept.append(next(sentences))
        words -= len(kept[-1].split())
    return "".join(kept).strip()


def _sentences(*seed: str) -> Iterator[str]:
    """Each begins with the space or the paragraph break that comes before it."""

    def one_of(listed: str, *where: object) -> str:
        choices = listed.split(", ")
        return choices[int(chance("padding", *seed, *where) * len(choices))]

    for paragraph in count():
        place = "the " + one_of(_PLACES, paragraph)
        rules = sorted(_RULES, key=lambda rule: chance("padding", *seed, paragraph, rule))
        for at, rule in enumerate(rules[:_RULES_IN_A_PARAGRAPH]):
            keeper, time = "the " + one_of(_KEEPERS, paragraph, "keeper"), one_of(_TIMES, paragraph, at)
            lead = " " if at else f"\n\nPolicy on {place}. "
            yield lead + rule.format(place=place, keeper=keeper, time=time)
