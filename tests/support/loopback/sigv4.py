"""The check of an AWS Signature Version 4, written apart from botocore's signer so that it can judge it."""

import hashlib
import hmac
import re
from urllib.parse import quote

from .conversation import require

AUTHORIZATION = r"AWS4-HMAC-SHA256 Credential=([^/]+)/(.+?), ?SignedHeaders=(.+?), ?Signature=(\w+)"


def verify(request, raw_body, host, key):
    """Refuse a POST that was not signed for this host. ``key`` is the key's id, its secret and an API key."""
    authorization = request.headers.get("authorization", "")
    if authorization == f"Bearer {key}":
        return
    found = re.fullmatch(AUTHORIZATION, authorization)
    require(found, "Authorization header requires 'Credential', 'SignedHeaders' and 'Signature'.", 403)
    key_id, scope, names, signature = found.groups()
    require(
        key_id == key,
        "The security token included in the request is invalid.",
        403,
        kind="UnrecognizedClientException",
    )
    headers = request.headers | {"host": host}
    path, _, query = request.path.partition("?")
    canonical = ["POST", quote(path), "&".join(sorted(query.split("&")))]
    for name in names.split(";"):
        canonical.append(f"{name}:{' '.join(headers.get(name, '').split())}")
    canonical += ["", names, hashlib.sha256(raw_body).hexdigest()]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    signed = f"AWS4{key}".encode()
    for text in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{headers.get('x-amz-date')}\n{scope}\n{digest}"]:
        signed = hmac.digest(signed, text.encode(), "sha256")
    require(
        signed.hex() == signature and "host" in names.split(";") and scope.endswith("/bedrock/aws4_request"),
        "The request signature we calculated does not match the signature you provided.",
        403,
        kind="InvalidSignatureException",
    )
