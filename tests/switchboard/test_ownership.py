import pytest
from django.utils import timezone

from switchboard.activities import Activity
from switchboard.receiving import receive
from tests.support.api import api_over, bad_fields
from tests.switchboard.conftest import Board, numbers, on, run_scheduler


@pytest.fixture
def shop(board, client_with):
    return Board(api_over(client_with("activities", name="shop")))


@pytest.fixture
def bank(board, client_with):
    return Board(api_over(client_with("activities", name="bank")))


def test_a_services_groups_get_its_own_activities_and_an_operators_get_all(board, shop, bank):
    shop.follow("shops", consolidated=True, cron="daily")
    board.follow("operators", consolidated=True, cron="daily")

    assert [shop.publish(n=1), bank.publish(n=2)] == [2, 1]
    receive([Activity("from a subscribed topic", timezone.now(), "orders", "", {}, {"n": 3})])
    run_scheduler(days=1)

    assert sorted(numbers()) == [[1], [1, 2, 3]]


@pytest.mark.parametrize("name", ["banks", "operators"])
def test_a_service_neither_sees_nor_changes_nor_feeds_anothers_groups(board, shop, bank, name):
    bank.follow("banks")
    board.follow("operators")
    shop.follow("shops")
    triggers, mine = {"triggers": [on("orders")]}, {"address": "shop@example.test"}

    for kind, body in (("trigger-groups", triggers), ("notification-groups", mine)):
        assert [each["name"] for each in shop.api.ok("GET", kind)["results"]] == ["shops"]
        assert [shop.api.request(how, f"{kind}/{name}").status_code for how in ("GET", "DELETE")] == [404, 404]
        assert bad_fields(shop.api.request("PUT", f"{kind}/{name}", body), 403) == ["name"]
    assert shop.api.request("PATCH", f"notification-groups/{name}", mine).status_code == 404
    assert shop.api.request("POST", f"trigger-groups/{name}/test", {"topic": "t", "message": 1}).status_code == 404
    feeding = shop.api.request("PUT", "trigger-groups/shops", triggers | {"notification_group": name})
    assert bad_fields(feeding) == ["notification_group"]
    assert shop.api.request("GET", "subscriptions").status_code == 403


def test_a_service_cannot_give_up_its_ownership_to_see_everything(shop, bank):
    shop.api.ok("PUT", "trigger-groups/all", {"triggers": [on("orders")], "owner": ""})

    assert (bank.publish(), shop.publish()) == (0, 1)


def test_an_operator_pauses_a_services_group_and_must_take_it_over_to_feed_it(board, shop):
    shop.follow("shops")
    wider = {"triggers": [on("orders")], "notification_group": "shops"}

    assert board.api.ok("PATCH", "notification-groups/shops", {"paused": True})["owner"] == "key:shop"
    assert bad_fields(board.api.request("PUT", "trigger-groups/wider", wider)) == ["notification_group"]
    board.follow("shops")

    assert board.publish() == 1
    assert shop.api.request("PATCH", "notification-groups/shops", {"address": "shop@example.test"}).status_code == 404
