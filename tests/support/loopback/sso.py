"""An AWS SSO login that has expired. botocore raises this fault itself, so no server can script it."""

import hashlib
import json

CONFIG = """\
[default]
region = us-east-1
sso_session = work
sso_account_id = 123456789012
sso_role_name = Tester

[sso-session work]
sso_region = us-east-1
sso_start_url = http://127.0.0.1/start
"""


def expire_login(monkeypatch, folder):
    """Make such a login the only AWS credentials. It has no refresh token, so nothing is called."""
    token = {"accessToken": "expired", "expiresAt": "2020-01-01T00:00:00Z"}
    (folder / f"{hashlib.sha1(b'work').hexdigest()}.json").write_text(json.dumps(token), encoding="utf-8")
    (folder / "aws-config").write_text(CONFIG, encoding="utf-8")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(folder / "aws-config"))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID", raising=False)
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY", raising=False)
    # botocore fixes this folder, under the home directory, when it is imported.
    monkeypatch.setattr("botocore.credentials.SSOProvider._SSO_TOKEN_CACHE_DIR", str(folder))
    monkeypatch.setattr("botocore.tokens.SSOTokenProvider._SSO_TOKEN_CACHE_DIR", str(folder))
