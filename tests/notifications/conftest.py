import pytest

from tests.support.mailbox import Mailbox


@pytest.fixture
def news(api):
    """The template `news`, for email."""
    api.template("news")


@pytest.fixture
def backup_mailbox(api):
    with Mailbox() as box:
        yield box
