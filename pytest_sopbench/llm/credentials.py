"""Stand-in credentials for replay: every SDK refuses to start without some, though none is ever sent."""

import os
from pathlib import Path

from pytest_sopbench.llm.dialects import DIALECTS

STAND_IN = "replay-needs-no-key"
_AWS_FILE = "AWS_SHARED_CREDENTIALS_FILE"
_GOOGLE_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
_GOOGLE_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
_AWS_VALUES = {
    "AWS_ACCESS_KEY_ID": STAND_IN,
    "AWS_SECRET_ACCESS_KEY": STAND_IN,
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
            stand_ins = _missing_keys() | _missing_aws_values() | _missing_aws_file() | _missing_for_google()
            self._replaced = {name: os.environ.get(name) for name in stand_ins}
            os.environ.update(stand_ins)

    def withdraw(self) -> None:
        for name, before in (self._replaced or {}).items():
            if before is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = before
        self._replaced = None


def _missing_keys() -> dict[str, str]:
    """The keys of the providers that have a host of their own. Google's are apart, since it has logins."""
    missing = {}
    for dialect in DIALECTS:
        for endpoint in dialect.endpoints:
            for name in endpoint.keys if endpoint.default else ():
                if not os.environ.get(name) and name not in _GOOGLE_KEYS:
                    missing[name] = STAND_IN
    return missing


def _missing_aws_values() -> dict[str, str]:
    region = os.environ.get("AWS_DEFAULT_REGION") or os.environ.get("AWS_REGION")
    missing = {}
    for name, value in _AWS_VALUES.items():
        if not os.environ.get(name):
            missing[name] = region if region and name.endswith("REGION") else value
    return missing


def _missing_aws_file() -> dict[str, str]:
    """``boto3.Session(profile_name="default")`` reads no key from the environment."""
    if os.path.isfile(os.path.expanduser(os.environ.get(_AWS_FILE) or "~/.aws/credentials")):
        return {}
    return {_AWS_FILE: str(Path(__file__).with_name("stand_in_aws.ini"))}


def _missing_for_google() -> dict[str, str]:
    """A login gets no key beside it: on Vertex the SDK could prefer the key, and call other paths."""
    gcloud = os.environ.get("CLOUDSDK_CONFIG") or os.path.join(
        os.environ.get("APPDATA", "~/.config"), "gcloud"
    )
    login = os.environ.get(_GOOGLE_FILE) or os.path.join(gcloud, "application_default_credentials.json")
    if os.path.isfile(os.path.expanduser(login)):
        return {}
    # Its token has not expired, so google-genai asks for no other.
    missing = {_GOOGLE_FILE: str(Path(__file__).with_name("stand_in_google.json"))}
    if not any(os.environ.get(name) for name in _GOOGLE_KEYS):
        missing |= dict.fromkeys(_GOOGLE_KEYS, STAND_IN)
    return missing
