"""Checks signed messages with http-message-signatures, and prints how many hold.

The argument is a key directory. Each line of input is a JSON object with `url`, `headers` and `tag`.
"""

import base64
import hashlib
import json
import sys
from pathlib import Path
from types import SimpleNamespace

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from http_message_signatures import (
    HTTPMessageVerifier,
    HTTPSignatureKeyResolver,
    algorithms,
)


class Directory(HTTPSignatureKeyResolver):
    def resolve_public_key(self, key_id: str) -> Ed25519PublicKey:
        for key in json.loads(Path(sys.argv[1]).read_text())["keys"]:
            members = json.dumps({name: key[name] for name in ("crv", "kty", "x")}, separators=(",", ":"))
            if base64.urlsafe_b64encode(hashlib.sha256(members.encode()).digest()).decode().rstrip("=") == key_id:
                return Ed25519PublicKey.from_public_bytes(base64.urlsafe_b64decode(key["x"] + "="))
        raise LookupError(f"no key has the thumbprint {key_id}")


verifier = HTTPMessageVerifier(signature_algorithm=algorithms.ED25519, key_resolver=Directory())
count = 0
for line in map(json.loads, sys.stdin):
    headers = {name.title(): value for name, value in line["headers"]}
    message = SimpleNamespace(method="GET", url=line["url"], headers=headers)
    if line["tag"] != "web-bot-auth":
        message = SimpleNamespace(status_code=200, url=line["url"], headers=headers, request=message)
    count += len(verifier.verify(message, expect_tag=line["tag"]))
print(count)
