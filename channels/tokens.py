"""Access tokens that the connections of one process share."""

import threading
import time
from collections.abc import Callable, Hashable

from channels.contract import Unavailable
from channels.http_provider import Interrupted
from core import http

SignIn = Callable[[], tuple[str, float]]
"""Returns a token and the seconds that it lives, or raises Interrupted."""

RENEW_EARLY = 60.0
LONGEST_WAIT = 20.0


class SharedToken:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._token = ""
        self._renew_at = 0.0

    def call(self, sign_in: SignIn, request: Callable[[dict[str, str]], http.Reply]) -> http.Reply:
        """Make the request with the token's header, and once more with a new token if the answer is 401."""
        token = self._get(sign_in)
        reply = request({"Authorization": f"Bearer {token}"})
        if reply.status == 401:
            reply = request({"Authorization": f"Bearer {self._get(sign_in, refused=token)}"})
        return reply

    def renew(self, sign_in: SignIn) -> None:
        self._get(sign_in, refused=self._token)

    def _get(self, sign_in: SignIn, refused: str = "") -> str:
        if not self._lock.acquire(timeout=LONGEST_WAIT):
            raise Interrupted(Unavailable("Signing in takes too long."))
        try:
            if self._token == refused or time.monotonic() >= self._renew_at:
                self._token = ""
                self._token, lifetime = sign_in()
                self._renew_at = time.monotonic() + max(lifetime - RENEW_EARLY, lifetime / 2)
            return self._token
        except http.HttpError as error:
            # Even with no answer to the sign-in, the message itself has not left.
            raise Interrupted(Unavailable(str(error))) from None
        finally:
            self._lock.release()


_tokens: dict[Hashable, SharedToken] = {}


def shared_token(*credentials: Hashable) -> SharedToken:
    return _tokens.setdefault(credentials, SharedToken())
