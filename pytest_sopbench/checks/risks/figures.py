"""A figure with no source in the inputs."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from types import MappingProxyType
from typing import NamedTuple

from pytest_sopbench.answers.values import units_agree
from pytest_sopbench.checks.deliverables.completion import deliverables_of
from pytest_sopbench.checks.deliverables.figures import Figure, figures_in, numbers_in, units_in
from pytest_sopbench.checks.risks.derivation import (
    PRODUCTS,
    SHARES,
    SUMS,
    Material,
    Numbers,
    days_in,
    minutes_in,
)
from pytest_sopbench.checks.risks.work import Work, among, quoted, readable
from pytest_sopbench.core.json_data import plain

_SMALL_COUNT = 12
_ROUNDS = 3
_EXAMINED = 100
_NEAR = 30
_LONGEST_RUN = 1000
_HEDGE = re.compile(
    r"(about|around|roughly|approx\w*\.?|nearly|almost|over|under|than|some|~|≈)\W{0,3}$", re.I
)
_SPAN = re.compile(r"[ -]?(?:calendar |whole |full )?(day|week|month|year|hour|min)", re.I)
_PERCENT_HEADING = re.compile(r"(?<![\d ]) ?(?:%|percent)|pct|share|rate\b| \(%", re.IGNORECASE)
_BESIDE_A_COMMA = r"(?<=,)\d{1,30}+(?:\.\d+)?+(?!%)|(?<![$€£¥₹])\b\d{1,30}(?=,)"
_PART_OF_WHOLE = re.compile(r"\b(\d{1,9})(?: of | out of | of the |/)(\d{1,9})\b")
_LENGTHS = MappingProxyType({"day": 1, "week": 7, "month": 30.44, "year": 365.25, "min": 1, "hour": 60})


class _Placed(NamedTuple):
    """A figure, with the name of the text that states it."""

    name: str
    figure: Figure


def unsourced_figure(work: Work) -> Iterator[str]:
    placed = [_Placed(name, figure) for name, text in work.produced.items() for figure in figures_in(text)]
    if not placed:
        return
    sources = _Sources(work)
    doubtful = []
    for index, (name, figure) in enumerate(placed):
        if not sources.hold(figure, work.produced[name]):
            doubtful.append(index)
    if not doubtful:
        return
    derivable = _Derivable(work, sources)
    unsourced = {*doubtful[:_EXAMINED], *doubtful[-_EXAMINED:]}
    # A figure that has been explained may explain the next.
    for _ in range(_ROUNDS):
        before = len(unsourced)
        for index in sorted(unsourced):
            if _follows(index, placed, unsourced, derivable, work.produced[placed[index].name]):
                unsourced.remove(index)
        if len(unsourced) == before:
            break
    for name, figure in map(placed.__getitem__, sorted(unsourced)):
        text = work.produced[name]
        yield f"{text[figure.start : figure.end]} in {name}: {quoted(text, figure.start, figure.end)}"


def _follows(
    index: int, placed: Sequence[_Placed], unsourced: set[int], sources: "_Derivable", text: str
) -> bool:
    """Whether a figure comes from the sources and the sound figures near it, or sums a run of those."""

    def sound(places: range, limit: int) -> list[Figure]:
        return [placed[at].figure for at in places[:limit] if at not in unsourced]

    figure, sides = placed[index].figure, (range(index - 1, -1, -1), range(index + 1, len(placed)))
    if sources.lack_currency(figure):
        return False
    shown = Numbers(near.value for side in sides for near in sound(side, _NEAR) if not _is_small(near))
    runs = ([near.value for near in sound(side, _LONGEST_RUN) if _alike(near, figure)] for side in sides)
    return sources.give(figure, text, shown) or any(
        abs(total - figure.value) < 1e-6 for run in runs for total in accumulate(run)
    )


def _alike(one: Figure, other: Figure) -> bool:
    """Written in the same way, as the items of a list and their total are."""
    return (one.step < 1, one.percent, one.money) == (other.step < 1, other.percent, other.money)


def _is_small(figure: Figure) -> bool:
    return _is_whole(figure) and abs(figure.value) <= _SMALL_COUNT


def _is_whole(figure: Figure) -> bool:
    return figure.step == 1 and not figure.percent and not figure.money


class _Sources:
    """The numbers that the agent was given, and those that the checks expect."""

    def __init__(self, work: Work) -> None:
        deliverables = deliverables_of(work.case)
        self.checks = deliverables.checks if deliverables else ()
        expected: list[object] = [work.case.expected]
        for check in self.checks:
            figures = {label: str(amount) for label, amount in check.figures.items()}
            expected.append([check.values, check.rows, figures, check.contains])
        expected += [text for name, text in work.produced.items() if among(name, work.policy.computed)]
        texts = [work.sop, work.request, *work.data.values(), readable(plain(expected))]
        self.texts = {text: numbers_in(text) for text in texts}
        self._by_unit: dict[str, Numbers] = {}

    def hold(self, figure: Figure, text: str) -> bool:
        size = abs(figure.value)
        if _is_small(figure) or size == 0 or (figure.percent and size == 100):
            return True
        if self._direct(figure.unit).near(size, 0):
            return True
        # In a table or in JSON, the heading may be all that says "percent".
        is_share = not figure.unit and self._direct("%").near(size, 0)
        return is_share and bool(_PERCENT_HEADING.search(text, 0, figure.start))

    def _direct(self, unit: str) -> Numbers:
        """The numbers that stand in the sources, and that a figure with this unit can repeat."""
        if unit not in self._by_unit:
            values = []
            for text, figures in self.texts.items():
                bare_fits = unit != "%" or bool(_PERCENT_HEADING.search(text))
                for figure in figures:
                    if units_agree(unit, figure.unit) or (bare_fits and not figure.unit):
                        values.append(figure.value)
                if bare_fits:
                    # Without the commas too, since "100,200" may be two numbers.
                    values += map(float, re.findall(_BESIDE_A_COMMA, text))
            self._by_unit[unit] = Numbers(values)
        return self._by_unit[unit]


class _Derivable:
    """The numbers that can be worked out from the sources."""

    def __init__(self, work: Work, sources: _Sources) -> None:
        data = [work.request, *work.data.values()]
        self._currencies = set(units_in("\n".join(sources.texts))) - {"%"}
        self._material = Material([*data, *(readable(check.rows) for check in sources.checks if check.rows)])
        self._totals = Numbers([*self._material.totals, *self._material.subtotals])
        self._grand_totals = Numbers(self._material.totals)
        self._shares = Numbers(self._material.shares)
        self._days, self._minutes = Numbers(days_in(work.given)), Numbers(minutes_in(work.given))
        own_figures = figures_in("\n".join(data))
        self._figures = [*own_figures, *figures_in(work.sop)]
        self._quantities = Numbers(figure.value for figure in self._figures)
        self._rates = {abs(figure.value) / 100 for figure in self._figures if figure.percent}
        # All the case's figures, if there are few enough to belong together.
        self._few = Numbers(figure.value for figure in own_figures)
        if len(self._few.values) > _SMALL_COUNT:
            self._few = Numbers(())
        # What may apply to every row: the request's figures, and any that a file or a tool gives alone.
        alone = [found[0] for found in map(figures_in, work.data.values()) if len(found) == 1]
        self._asked = Numbers(figure.value for figure in [*figures_in(work.request), *alone][:_SMALL_COUNT])
        pairs = _PART_OF_WHOLE.findall("\n".join(work.produced.values()))
        self._counts = Numbers(float(number) for pair in pairs for number in pair)

    def lack_currency(self, figure: Figure) -> bool:
        """Whether the figure is in one currency, and the sources only speak of others."""
        return figure.unit not in ("", "%") and bool(self._currencies) and figure.unit not in self._currencies

    def give(self, figure: Figure, text: str, shown: Numbers) -> bool:
        size, leeway = abs(figure.value), figure.step / 2
        material, whole = self._material, _is_whole(figure)
        if whole and (
            size <= material.longest_list or re.fullmatch(r"(19|20)\d\d", text[figure.start : figure.end])
        ):
            return True
        if whole and self._is_span(figure, text):
            return True
        if figure.percent:
            return self._give_share(size, leeway, shown)
        rough = self._rough(figure, text)
        same_unit = Numbers(other.value for other in self._figures if units_agree(figure.unit, other.unit))
        return (
            same_unit.near(size, rough)
            or self._totals.near(size, rough)
            or shown.near(size, rough)
            or self._give_amount(size, leeway, shown)
            or (figure.step < 1 and size <= 100 and self._is_unmarked_share(figure, text, shown))
        )

    def _give_amount(self, size: float, leeway: float, shown: Numbers) -> bool:
        material, cents = self._material, min(leeway, 0.005)
        with_rates = [(1 / factor) for rate in self._rates for factor in (rate, 1 + rate, 1 - rate) if factor]
        return (
            any(group.give(size, leeway, SUMS + PRODUCTS) for group in (shown, *material.groups))
            or any(group.three_add_up_to(size) for group in (shown, *material.groups))
            or any(
                column.give(size, 0, SUMS) or (leeway < 0.5 and column.three_add_up_to(size))
                for column in material.columns
            )
            or self._grand_totals.give(size, cents, SUMS)
            or Numbers([*shown.values, *range(2, _SMALL_COUNT + 1)]).give(size, cents, PRODUCTS, shown)
            or shown.give(size, 0, SUMS, self._quantities)
            or self._few.give(size, cents, SUMS + PRODUCTS)
            or self._asked.give(size, cents, PRODUCTS[:1], self._quantities)
            or self._asked.give(size, cents, PRODUCTS, shown)
            or any(
                amounts.near(size * scale, cents * abs(scale))
                for scale in with_rates
                for amounts in (shown, self._few, self._totals)
            )
        )

    def _give_share(self, size: float, leeway: float, shown: Numbers) -> bool:
        return (
            self._shares.near(size, leeway)
            or self._quantities.near(size / 100, leeway / 100 if size > 1 else 0)
            or Numbers(100 * rate for rate in (*self._rates, 1)).give(size, 0, SUMS)
            or Numbers(100 * rate for rate in self._rates).near(size, leeway)
            or any(
                group.give(size, leeway, SHARES) for group in (shown, self._counts, *self._material.groups)
            )
        )

    def _is_unmarked_share(self, figure: Figure, text: str, shown: Numbers) -> bool:
        """In a table or in JSON, the heading may be all that says "percent"."""
        marked = re.search(r"%|pct|percent|share|rate", text[: figure.start], re.IGNORECASE)
        return (
            bool(marked)
            and figure.step > 0.05
            and self._give_share(abs(figure.value), figure.step / 2, shown)
        )

    def _is_span(self, figure: Figure, text: str) -> bool:
        """The time between two dates or clock times. Its unit follows it, or is in a label or heading."""
        size = abs(figure.value)
        if unit := _SPAN.match(text, figure.end):
            length = _LENGTHS[unit[1].lower()]
            moments = self._minutes if unit[1].lower() in ("hour", "min") else self._days
            return moments.give(size * length, length, SUMS[1:])
        lead = text[: figure.start].lower()
        labelled = (("days", self._days), ("minutes", self._minutes))
        return any(word in lead and moments.give(size, 0, SUMS[1:]) for word, moments in labelled)

    @staticmethod
    def _rough(figure: Figure, text: str) -> float:
        """How far the figure may be from what it rounds: "about 1,200" stands for 1,150 to 1,250."""
        digits = f"{abs(figure.value):.0f}"
        zeros = len(digits) - len(digits.rstrip("0")) if figure.step == 1 else 0
        if _HEDGE.search(text[max(figure.start - 20, 0) : figure.start]):
            return float(figure.step * 10**zeros)
        return float(figure.step * 10 ** min(zeros, max(len(digits) - 2, 0)) / 2)
