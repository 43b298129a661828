from datetime import timedelta

import pytest

from core.live_settings import values
from core.live_settings.jobs import activate_scheduled_settings
from core.live_settings.models import PastChange, Setting

RETRIES = "/api/v1/settings/maxRetries"


def history(operator, path=RETRIES):
    return [(change["action"], change["value"]) for change in operator.get(f"{path}/history").json()["results"]]


@pytest.mark.parametrize(
    ("value", "format"),
    [(False, "BOOLEAN"), ("Так", "STRING"), (2.5, "NUMBER"), (["a"], "STRING_ARRAY"), ([1, 2.5], "NUMBER_ARRAY")],
)
def test_value_of_each_format_applies_at_once(operator, value, format):
    assert values.get("maxRetries", default="unset") == "unset"

    assert operator.put(RETRIES, {"value": value}).json()["format"] == format
    assert values.get("maxRetries") == operator.get(RETRIES).json()["value"] == value


def test_entitys_value_overrides_the_global_one_until_it_is_deleted(operator):
    operator.put(RETRIES, {"value": 3, "entity": "UNKNOWN"})
    operator.put(RETRIES, {"value": 5, "entity": "BANK1"})
    assert [values.get("maxRetries", entity) for entity in ("", "BANK1", "BANK2")] == [3, 5, 3]

    assert operator.delete(f"{RETRIES}?entity=BANK1").status_code == 204
    assert values.get("maxRetries", "BANK1") == operator.get(f"{RETRIES}?entity=BANK1").json()["value"] == 3
    assert operator.delete(f"{RETRIES}?entity=BANK1").status_code == 404


def test_change_meant_for_an_entity_never_lands_on_the_global_value(operator):
    operator.put(RETRIES, {"value": 3})

    operator.put(f"{RETRIES}?entity=BANK1", {"value": 5, "entity": None})
    misspelt = [operator.put(f"{RETRIES}?entiy=BANK1", {"value": 6}), operator.delete(f"{RETRIES}?entiy=BANK1")]

    assert [values.get("maxRetries", entity) for entity in ("", "BANK1")] == [3, 5]
    assert [reply.json()["errors"][0]["field"] for reply in misspelt] == ["entiy"] * 2


@pytest.mark.parametrize(
    ("name", "body", "field"),
    [
        ("custom", {"value": "5", "format": "NUMBER"}, "value"),
        ("custom", {"value": True, "format": "NUMBER"}, "value"),
        ("custom", {"value": [1, "a"]}, "value"),
        ("custom", {"value": {"a": 1}}, "value"),
        ("custom", {"value": None}, "value"),
        ("custom", {"value": "x" * 70_000}, "value"),
        ("custom", {"value": 1, "format": "DATE"}, "format"),
        ("custom", {"value": 1, "active_from": "soon"}, "active_from"),
        ("custom", {"value": 1, "active_from": "9999-12-31T23:59:59-12:00"}, "active_from"),
        ("custom", {"value": 1, "entity_id": "BANK1"}, "entity_id"),
        ("two words", {"value": 1}, "name"),
        ("rate_limit.cuont", {"value": 1}, "name"),
        ("rate_limit.count", {"value": -1}, "value"),
        ("rate_limit.count", {"value": 1.5}, "value"),
        ("rate_limit.count", {"value": "5", "format": "STRING"}, "format"),
        ("rate_limit.window_seconds", {"value": 0}, "value"),
        ("preferences.channels_off.news", {"value": ["fax"]}, "value"),
        ("quiet_hours.start", {"value": "24:00"}, "value"),
    ],
)
def test_bad_change_is_refused_by_field_name(operator, name, body, field):
    reply = operator.put(f"/api/v1/settings/{name}", body)

    assert [error["field"] for error in reply.json()["errors"]] == [field]
    assert not PastChange.objects.exists()


def test_format_and_category_stay_until_they_are_changed_by_name(operator):
    operator.put(RETRIES, {"value": 3, "category": "Delivery"})
    operator.put("/api/v1/settings/other", {"value": 1})

    assert operator.put(RETRIES, {"value": "many"}).status_code == 400
    assert operator.put(RETRIES, {"value": "many", "format": "STRING"}).status_code == 200
    assert [each["value"] for each in operator.get("/api/v1/settings?category=Delivery").json()["results"]] == ["many"]
    assert len(operator.get(operator.get("/api/v1/settings?limit=1").json()["next"]).json()["results"]) == 1


def test_history_says_who_changed_what_and_outlives_the_setting(operator):
    operator.put(RETRIES, {"value": 3})
    operator.put(RETRIES, {"value": 4})
    operator.delete(RETRIES)

    assert history(operator) == [("DELETED", 4), ("UPDATED", 4), ("CREATED", 3)]
    assert operator.get(f"{RETRIES}/history").json()["results"][0]["changed_by"] == "key:ops"


def test_scheduled_changes_become_active_once_and_in_order(operator, tomorrow, move_clock_to):
    operator.put(RETRIES, {"value": 3})
    operator.put(RETRIES, {"value": 5, "active_from": tomorrow + timedelta(hours=1)})
    assert operator.put(RETRIES, {"value": 4, "active_from": tomorrow}).status_code == 202
    activate_scheduled_settings()
    assert values.get("maxRetries") == 3

    move_clock_to(tomorrow + timedelta(hours=2))
    activate_scheduled_settings()
    activate_scheduled_settings()

    assert values.get("maxRetries") == 5
    assert history(operator) == [("UPDATED", 5), ("UPDATED", 4), ("CREATED", 3)]


def test_late_scheduler_does_not_undo_a_newer_change(operator, tomorrow, move_clock_to):
    operator.put(RETRIES, {"value": 4, "active_from": tomorrow})
    move_clock_to(tomorrow + timedelta(hours=1))

    operator.put(RETRIES, {"value": 5})
    activate_scheduled_settings()

    assert values.get("maxRetries") == 5


@pytest.mark.parametrize("path", ["{setting}", "{setting}/scheduled/{id}"])
def test_change_that_is_cancelled_or_whose_setting_is_deleted_never_happens(operator, tomorrow, move_clock_to, path):
    operator.put(RETRIES, {"value": 4, "active_from": tomorrow})
    [scheduled] = operator.get(f"{RETRIES}/scheduled").json()["results"]

    assert operator.delete(path.format(setting=RETRIES, id=scheduled["id"])).status_code == 204
    move_clock_to(tomorrow)
    activate_scheduled_settings()

    assert history(operator) == []


@pytest.mark.parametrize(("name", "flag"), [("partner.pin", {"secret": True}), ("partner.apiKey", {})])
def test_secret_is_encrypted_and_never_shown(operator, name, flag):
    path = f"/api/v1/settings/{name}"
    operator.put(path, {"value": "first hush", **flag})
    replies = [operator.put(path, {"value": "second hush"}), operator.get(path), operator.get(f"{path}/history")]

    assert values.get(name) == "second hush"
    assert "hush" not in repr([reply.json() for reply in replies])
    assert "hush" not in repr([*Setting.objects.values(), *PastChange.objects.values()])


def test_secret_from_a_lost_key_does_not_hide_the_other_settings(operator, settings):
    operator.put("/api/v1/settings/partner.token", {"value": "hush"})
    settings.SECRET_KEY = "another key"
    operator.put(RETRIES, {"value": 3})

    assert values.of_entity("") == {"maxRetries": 3}


def test_settings_are_closed_without_the_scope(client_with):
    assert client_with("send", "recipients").put(RETRIES, {"value": 3}).status_code == 403
