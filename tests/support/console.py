"""People who use the admin."""

import pytest
from django.contrib.auth.models import Group, User


@pytest.fixture
def member(db, client):
    """Signs the test client in as a member of one of the admin's groups."""

    def sign_in(group):
        user = User.objects.create_user("olha", is_staff=True)
        user.groups.add(Group.objects.get(name=group))
        client.force_login(user)
        return user

    return sign_in
