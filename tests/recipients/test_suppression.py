from core.vocabulary import Channel
from recipients.suppression import suppress, suppressed

PHONE = "+380671234567"


def test_suppression_is_per_channel_and_keeps_its_first_reason(db):
    suppress(Channel.SMS, PHONE, "The number is not in service.")
    suppress(Channel.SMS, PHONE, "Said again.")

    found = suppressed([(Channel.SMS, PHONE), (Channel.WHATSAPP, PHONE)])

    assert found == {(Channel.SMS, PHONE): "The number is not in service."}


def test_dead_device_is_removed_and_the_others_stay(service):
    service.put("/api/v1/recipients/ana", {"devices": [{"address": "dead"}, {"address": "alive"}]})

    suppress(Channel.PUSH, "dead", "UNREGISTERED")

    assert [device["address"] for device in service.get("/api/v1/recipients/ana").json()["devices"]] == ["alive"]
    assert service.get("/api/v1/suppressions").json()["results"] == []


def test_suppression_is_found_by_the_address_as_typed_and_lifted(service):
    service.post("/api/v1/suppressions", {"channel": "email", "address": "Ana@Example.test", "reason": "Complained."})
    suppress(Channel.SMS, PHONE, "The number is not in service.")

    [found] = service.get("/api/v1/suppressions", {"address": "067 123 45 67"}).json()["results"]
    service.delete(f"/api/v1/suppressions/{found['id']}")

    assert list(suppressed([(Channel.SMS, PHONE), (Channel.EMAIL, "ana@example.test")]).values()) == ["Complained."]
    assert service.get("/api/v1/suppressions", {"address": "no address"}).json()["results"] == []
