"""Stand-in credentials for replay: every SDK refuses to start without some, though none is ever sent."""

import os
from pathlib import Path

_STAND_IN = "replay-needs-no-key"
_AWS_FILE = "AWS_SHARED_CREDENTIALS_FILE"
_VALUES = {
    "ANTHROPIC_API_KEY": _STAND_IN,
    "OPENAI_API_KEY": _STAND_IN,
    "AWS_ACCESS_KEY_ID": _STAND_IN,
    "AWS_SECRET_ACCESS_KEY": _STAND_IN,
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class StandInCredentials:
    """Fills only the variables that are not set, and takes back only those."""

    def __init__(self) -> None:
        self._replaced: dict[str, str | None] | None = None

    def lend(self) -> None:
        if self._replaced is None:
            region = os.environ.get("AWS_DEFAULT_REGION") or os.environ.get("AWS_REGION")
            self._replaced = {name: os.environ.get(name) for name in _VALUES if not os.environ.get(name)}
            for name in self._replaced:
                os.environ[name] = region if region and name.endswith("REGION") else _VALUES[name]
            # boto3.Session(profile_name="default") reads no key from the environment.
            if not os.path.isfile(os.path.expanduser(os.environ.get(_AWS_FILE) or "~/.aws/credentials")):
                self._replaced[_AWS_FILE] = os.environ.get(_AWS_FILE)
                os.environ[_AWS_FILE] = str(Path(__file__).with_name("stand_in_aws.ini"))

    def withdraw(self) -> None:
        for name, before in (self._replaced or {}).items():
            if before is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = before
        self._replaced = None
