"""In replay, keeps checks off the network."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from pytest_sopbench.core.errors import InfrastructureError
from pytest_sopbench.llm.current_case import CurrentCase
from pytest_sopbench.llm.interception.hosts import UnrecordedHosts
from pytest_sopbench.llm.interception.socket_guard import SocketGuard


class CheckGuard(SocketGuard):
    """Makes a case an error when one of its checks opens a connection. A replay runs one case at a time."""

    def __init__(self, hosts: UnrecordedHosts) -> None:
        super().__init__(CurrentCase(), hosts)
        self._refusal: InfrastructureError | None = None

    @contextmanager
    def active(self) -> Iterator[None]:
        self._refusal = None
        patches = self.patches()
        originals = [vars(owner).get(name) for owner, name, _ in patches]
        for owner, name, guarded in patches:
            setattr(owner, name, guarded)
        try:
            yield
        finally:
            for (owner, name, _), original in zip(patches, originals, strict=True):
                if original is None:
                    delattr(owner, name)
                else:
                    setattr(owner, name, original)
        # The check may have swallowed it, or met it in another thread.
        if self._refusal:
            raise self._refusal

    def _refuse(self, place: str) -> NoReturn:
        self._refusal = InfrastructureError(
            f"a check opened a connection to {place}, which a replay bars. Ask a model with "
            "episode.judge(criterion), or allow the host with --sop-unrecorded-host=HOST[:PORT]."
        )
        raise self._refusal from None
