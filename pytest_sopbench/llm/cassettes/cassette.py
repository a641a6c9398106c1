"""The cassette file: vcrpy's JSON format, with our own facts under the key ``sopbench``."""

from __future__ import annotations

import base64
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pytest_sopbench.core.errors import InfrastructureError, error_text
from pytest_sopbench.core.json_data import canonical_json, compact_json, digest, parse_json
from pytest_sopbench.files.atomic import write_atomically
from pytest_sopbench.files.conflicts import is_conflicted
from pytest_sopbench.llm.cassettes.store import CassetteStore
from pytest_sopbench.llm.request import HOST
from pytest_sopbench.llm.response import JSON, LINK_HEADERS, Response

FORMAT = 1
CONFLICTED = "the recording has a git merge conflict. sopbench resolve replays or records all such cases."
"""It names no file, so that reports count all of a merge's conflicts as one cause."""


@dataclass(slots=True)
class Interaction:
    """One request, with its body in the short form of ``compact``, and its response."""

    method: str
    uri: str
    body: str
    response: Response
    seconds: float = 0.0
    cost: float | None = None
    role: str = "agent"
    quoted: dict[str, list[int]] | None = None
    """The masked values that the reply quotes, each with its places among those of the request."""
    key: str = ""
    """As in ``Request``."""
    place: int | None = field(default=None, compare=False)
    """Its number in the recording that is being played."""

    @property
    def digest(self) -> str:
        return self.uri.rpartition("digest=")[2]

    @property
    def path(self) -> str:
        return self.uri.removeprefix(HOST).rpartition("digest=")[0][:-1]


@dataclass
class Cassette:
    """The recording of one trial."""

    case: str
    interactions: list[Interaction] = field(default_factory=list)
    input_digest: str = ""
    """A digest of the procedure, the inputs and the model's settings, for forecasts of live calls."""
    ending: dict[str, Any] | None = None
    """How the case ended, where a replay could not find that out: a time-out or an overflow."""
    tool_results: list[dict[str, Any]] = field(default_factory=list)
    """What volatile tools returned."""
    tools_version: str = ""
    path: str | Path | None = None
    replies_digest: str = ""
    """As in the result of the run that recorded it."""
    data_digest: str = ""
    """Of the case's data, if a volatile tool ran."""
    checksum: str = ""
    """``content_checksum`` as it was when the file was written."""
    database_changes: dict[str, int] | None = None
    """Digests of what the trial changed in the database, with counts; ``None`` without ``sop_state``."""
    other_connections: dict[str, bool] = field(default_factory=dict)
    """Where else than to the proxy the agent's process connected, and whether a provider is there."""

    @property
    def is_of_first_release(self) -> bool:
        return not self.checksum

    def content_checksum(self) -> str:
        """A digest of the responses, the volatile tools' results and what keys stand for."""
        lines = []
        for played in self.interactions:
            lines.append(f"{played.response.status} {played.response.content!s}")
            if played.key:
                lines.append(f"{played.key} {played.uri}")
        results = canonical_json(self.tool_results) if self.tool_results else "[]"
        return digest("\n".join(lines) + results, 12)


def find_cassette(store: CassetteStore, case_id: str, trial: int) -> Cassette | None:
    for name in store.names(case_id, trial):
        cassette = read_cassette(f"{store.folder}{os.sep}{name}")
        if cassette and cassette.case == case_id:
            return cassette
    return None


def read_cassette(path: str | Path) -> Cassette | None:
    """``None`` if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:
            stored = _parsed(file.read())
        own = stored["sopbench"]
        if own["format"] > FORMAT:
            raise InfrastructureError(
                f"{path} has format {own['format']}, and this release reads {FORMAT}. "
                "Upgrade pytest-sopbench."
            )
        interactions = [read_interaction(entry) for entry in stored["interactions"]]
        results = [
            {key: result[key] for key in ("call", "text", "is_json", "error", "succeeded")}
            for result in own.get("tool_results", ())
        ]
        ending = own.get("ending") and {
            key: own["ending"][key] for key in ("request", "tool_calls", "timeout")
        }
        return Cassette(
            case=own["case"],
            interactions=interactions,
            input_digest=own["basis"],
            ending=ending,
            tool_results=results,
            tools_version=own.get("tools_version", ""),
            path=path,
            replies_digest=str(own.get("replies", "")),
            data_digest=str(own.get("data", "")),
            checksum=str(own.get("checksum", "")),
            database_changes=_counts(own.get("database_changes")),
            other_connections=_connections(own.get("other_connections", {})),
        )
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise damaged(path, error_text(error)) from None


def _counts(stored: Any) -> dict[str, int] | None:
    return None if stored is None else {name: int(count) for name, count in stored.items()}


def _connections(stored: Any) -> dict[str, bool]:
    return {address: bool(is_a_providers) for address, is_a_providers in stored.items()}


def _parsed(data: bytes) -> Any:
    try:
        return parse_json(data)
    except ValueError:
        if is_conflicted(data):
            raise InfrastructureError(CONFLICTED) from None
        raise


def damaged(path: str | Path | None, cause: str) -> InfrastructureError:
    return InfrastructureError(
        f"the recording {path} is damaged ({cause}). "
        "Restore it from version control, or delete it and record again."
    )


def read_interaction(stored: dict[str, Any]) -> Interaction:
    request, response, own = stored["request"], stored["response"], stored["sopbench"]
    body = response["body"]
    if not isinstance(request["uri"], str) or not isinstance(body["string"], str):
        raise TypeError("a request or a response is not text")
    content = base64.b64decode(body["string"]) if body.get("encoding") == "base64" else body["string"]
    headers = response.get("headers") or {}
    links = []
    for name in LINK_HEADERS:
        if name in headers:
            links.append((name, headers[name][0]))
    played = Response(content, own.get("type", JSON), response["status"]["code"], tuple(links))
    seconds = float(own["seconds"])
    cost = None if own["cost"] is None else float(own["cost"])
    role = str(own.get("party", "agent"))
    quoted, key = own.get("quoted"), str(own.get("key", ""))
    return Interaction(
        request["method"], request["uri"], request["body"], played, seconds, cost, role, quoted, key
    )


def write_cassette(path: Path, cassette: Cassette) -> None:
    """A line for each request and each response, so that a diff shows the step that changed."""
    optional = {
        "replies": cassette.replies_digest,
        "checksum": cassette.content_checksum(),
        "data": cassette.data_digest,
        "ending": cassette.ending,
        "tools_version": cassette.tools_version,
        "tool_results": cassette.tool_results,
        "other_connections": cassette.other_connections,
    }
    own = {"format": FORMAT, "case": cassette.case, "basis": cassette.input_digest}
    own |= {key: value for key, value in optional.items() if value}
    if cassette.database_changes is not None:
        own["database_changes"] = cassette.database_changes
    interactions = ",\n".join(map(_lines, cassette.interactions))
    write_atomically(
        path, f'{{"version":1,"sopbench":{compact_json(own)},"interactions":[\n{interactions}\n]}}\n'
    )


def _lines(interaction: Interaction) -> str:
    parts = [f'"{key}":{compact_json(part)}' for key, part in stored_interaction(interaction).items()]
    return "{" + ",\n ".join(parts) + "}"


def stored_interaction(interaction: Interaction) -> dict[str, Any]:
    content, content_type, status, _ = interaction.response
    if isinstance(content, str):
        body = {"string": content}
    else:
        body = {"encoding": "base64", "string": base64.b64encode(content).decode()}
    request = {"method": interaction.method, "uri": interaction.uri, "headers": {}, "body": interaction.body}
    response = {
        "status": {"code": status, "message": "OK"},
        "headers": {name: [value] for name, value in interaction.response.headers.items()},
        "body": body,
    }
    own: dict[str, Any] = {"seconds": interaction.seconds, "cost": interaction.cost}
    if content_type != JSON:
        own["type"] = content_type
    if interaction.role != "agent":
        own["party"] = interaction.role
    if interaction.quoted:
        own["quoted"] = interaction.quoted
    if interaction.key:
        own["key"] = interaction.key
    return {"request": request, "response": response, "sopbench": own}
