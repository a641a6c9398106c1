"""Words of a report that stand for cases. The page makes links of them, and other outputs print them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pytest_sopbench.core.formatting import listed
from pytest_sopbench.core.results import Row

Filter = Literal["outcome", "change", "difference", "check", "clause", "left"]
"""What the page can select cases by, besides their row."""


class Link(NamedTuple):
    """Leads to the cases of a row, or of all rows, that have a filter's value, and can open one."""

    text: str
    row: Row | None
    where: tuple[Filter, str] | None = None
    case: str | None = None


Parts = Sequence[str | Link]


def text_of(parts: Parts) -> str:
    return "".join(part.text if isinstance(part, Link) else part for part in parts)


def listed_links(links: Sequence[Link], rest: Link, limit: int = 5) -> Parts:
    """What ``listed`` writes, as links. The count of those that are left out leads where ``rest`` does."""
    parts: list[str | Link] = []
    for link in links[:limit]:
        parts += [", ", link._replace(text=listed([link.text]))]
    if len(links) > limit:
        parts += [" and ", rest._replace(text=f"{len(links) - limit:,} more")]
    return parts[1:]


def listed_cases(cases: Sequence[str], group: Link) -> Parts:
    """Case ids, each of which opens its case among the others of the group."""
    return listed_links([group._replace(text=case, case=case) for case in cases], group)
