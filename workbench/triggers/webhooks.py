"""Checks the signature of a delivery to a webhook, and makes its event."""

import base64
import contextlib
import hashlib
import hmac
import re
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple
from urllib.parse import parse_qs

from workbench.definitions.triggers import Scheme, Webhook
from workbench.errors import WorkbenchError
from workbench.records.triggers import Arrival, BadSignature, Challenge
from workbench.triggers.base import secret_in
from workbench.values import Json, as_text, parse_json

_TOLERANCE_SECONDS = 300
_CREDENTIAL = re.compile("signature|authorization|cookie|token|secret|password|credential|jwt|api-?key|(^|-)auth($|-)")


class _Signed(NamedTuple):
    """What a delivery's headers say of its signature, which in every scheme is an HMAC with SHA-256."""

    header: str
    signatures: list[str]
    """There are several while a sender changes its secret."""
    before_body: str = ""
    timestamp: str | None = None
    write: Callable[[bytes], str] = bytes.hex


def signing_key(webhook: Webhook) -> bytes:
    """Return the key that deliveries are signed with. Raises WorkbenchError if there is no usable one."""
    secret = secret_in(webhook.secret_env)
    if webhook.scheme != "standard":
        return secret.encode(errors="surrogateescape")
    with contextlib.suppress(ValueError):
        if key := base64.b64decode(secret.removeprefix("whsec_") + "=="):
            return key
    raise WorkbenchError(f"{webhook.secret_env} must hold the secret as the sender gives it: whsec_ and then base64.")


def read_delivery(webhook: Webhook, headers: Mapping[str, str], raw: bytes) -> Arrival | Challenge:
    """Make the event of a delivery, whose headers have lower-case names. Raises BadSignature."""
    _verify(webhook, _signed(webhook.scheme, headers), raw)
    body = _parsed(raw)
    fields = body if isinstance(body, dict) else {}
    passed_over = None
    match webhook.scheme:
        case "github":
            delivery_id = headers.get("x-github-delivery")
            words = [headers.get("x-github-event"), fields.get("action")]
            if headers.get("x-github-event") == "ping":
                passed_over = "It is GitHub's test of a new webhook."
        case "stripe":
            delivery_id = fields.get("id")
            words = [fields.get("type")]
        case "slack":
            if fields.get("type") == "url_verification":
                return Challenge(as_text(fields.get("challenge", "")))
            fields.pop("token", None)  # Slack's older credential
            delivery_id = fields.get("event_id")
            words = [fields.get("type")]
        case "standard":
            delivery_id = headers.get("webhook-id")
            words = [fields.get("type")]
    shown_headers = {name: value for name, value in headers.items() if not _CREDENTIAL.search(name)}
    return Arrival(
        identity=as_text(delivery_id or hashlib.sha256(raw).hexdigest()),
        title=" ".join(as_text(word) for word in [*words, delivery_id] if word) or "a delivery",
        data={"headers": shown_headers, "body": body},
        passed_over=passed_over,
    )


def _signed(scheme: Scheme, headers: Mapping[str, str]) -> _Signed:
    match scheme:
        case "github":
            return _Signed("X-Hub-Signature-256", _after("sha256=", [headers.get("x-hub-signature-256", "")]))
        case "stripe":
            items = headers.get("stripe-signature", "").split(",")
            at = next(iter(_after("t=", items)), "")
            return _Signed("Stripe-Signature", _after("v1=", items), before_body=f"{at}.", timestamp=at)
        case "slack":
            at = headers.get("x-slack-request-timestamp", "")
            signatures = _after("v0=", [headers.get("x-slack-signature", "")])
            return _Signed("X-Slack-Signature", signatures, before_body=f"v0:{at}:", timestamp=at)
        case "standard":
            at = headers.get("webhook-timestamp", "")
            return _Signed(
                "Webhook-Signature",
                _after("v1,", headers.get("webhook-signature", "").split()),
                before_body=f"{headers.get('webhook-id', '')}.{at}.",
                timestamp=at,
                write=lambda digest: base64.b64encode(digest).decode(),
            )


def _after(prefix: str, items: list[str]) -> list[str]:
    return [item.removeprefix(prefix) for item in map(str.strip, items) if item.startswith(prefix)]


def _verify(webhook: Webhook, signed: _Signed, raw: bytes) -> None:
    expected = signed.write(hmac.digest(signing_key(webhook), signed.before_body.encode() + raw, "sha256"))
    if not signed.signatures:
        raise BadSignature(f"The delivery has no signature in {signed.header}.")
    if not any(hmac.compare_digest(expected.encode(), given.encode()) for given in signed.signatures):
        raise BadSignature("The signature does not match. The sender and the trigger must have the same secret.")
    if signed.timestamp is not None and not _is_recent(signed.timestamp):
        raise BadSignature("The signature's time is over five minutes from now. It is a replay, or a clock is wrong.")


def _is_recent(timestamp: str) -> bool:
    try:
        return abs(time.time() - float(timestamp)) <= _TOLERANCE_SECONDS
    except ValueError:
        return False


def _parsed(raw: bytes) -> Json:
    """Return the body's JSON, or else its text. GitHub and Slack may send the JSON as a form's field `payload`."""
    text = raw.decode("utf-8-sig", "replace")
    try:
        return parse_json(parse_qs(text, keep_blank_values=True)["payload"][0] if text.startswith("payload=") else text)
    except ValueError:
        return text
