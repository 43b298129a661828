"""Encryption of stored secrets, and keyed hashes, both from SECRET_KEY."""

import base64
import functools
import hmac

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings


def encrypt(text: str) -> str:
    return _cipher().encrypt(text.encode()).decode()


def decrypt(token: str) -> str:
    """Raises cryptography's InvalidToken when neither SECRET_KEY nor a fallback made the token."""
    return _cipher().decrypt(token).decode()


def keyed_hash(purpose: str, content: bytes) -> str:
    """A fingerprint from which a short secret, such as a one-time code, cannot be guessed without the key."""
    return hmac.digest(_derive(settings.SECRET_KEY, purpose), content, "sha256").hex()


def _cipher() -> MultiFernet:
    keys = [settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    return MultiFernet([Fernet(base64.urlsafe_b64encode(_derive(key, "stored secrets"))) for key in keys])


@functools.cache
def _derive(key: str, purpose: str) -> bytes:
    return hmac.digest(key.encode(), purpose.encode(), "sha256")
