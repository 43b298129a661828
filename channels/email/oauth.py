"""Access tokens for XOAUTH2."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from core import http

RENEW_EARLY = 120

_tokens: dict[tuple[str, ...], tuple[str, float]] = {}


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 3600


def access_token(config: Mapping[str, Any]) -> str:
    """By refresh token if the settings have one, else by client credentials. Raises OSError."""
    token, renew_at = _tokens.get(_key(config), ("", 0))
    if time.time() < renew_at:
        return token
    form = {name: config.get(f"oauth_{name}") for name in ("client_id", "client_secret", "scope", "refresh_token")}
    form["grant_type"] = "refresh_token" if form["refresh_token"] else "client_credentials"
    client = http.Client()
    try:
        reply = client.post(config["oauth_token_url"], data={name: value for name, value in form.items() if value})
    except http.HttpError as error:
        raise OSError(f"no OAuth token: {error}") from None
    finally:
        client.close()
    grant: _Grant | None = reply.json(_Grant)
    if not reply.ok or grant is None:
        raise OSError(f"no OAuth token: the token service answered HTTP {reply.status}")
    _tokens[_key(config)] = grant.access_token, time.time() + grant.expires_in - RENEW_EARLY
    return grant.access_token


def forget_token(config: Mapping[str, Any]) -> None:
    _tokens.pop(_key(config), None)


def _key(config: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(str(value) for name, value in sorted(config.items()) if name.startswith("oauth_"))
