"""What a site holds. Visnyk itself stores one of each thing, and SQL copies it to the size wanted.

Copies are numbered from 1. In each table the first is the busy one, whose own history or contents grow too.
"""

import json
import time
from uuid import UUID

import psycopg

from benchmarks import lab, workload
from tests.support import java_database
from tests.support.api import in_seconds

LARGE = 500
"""Deliveries of each of the first `GROUPS` notifications, at the usual size."""
GROUPS = 16
LATER = "2099-01-01T00:00:00Z"
TRIGGERS = [{"kind": "topic", "values": ["orders"]}, {"kind": "property", "name": "shop", "values": ["seed"]}]
DEAD_RECORD = json.dumps(workload.record_by_address(0))

_SINCE = int(time.time() - 3600) * 1000
_ID = f"(lpad(to_hex({_SINCE} + {{0}}), 12, '0') || lpad(to_hex({{0}}), 20, '0'))::uuid"
_GROUP = f"(1 + (n - 1) % {GROUPS})"


def id_of(number):
    """Of a notification, delivery, inbox message or template. It is an hour old, and in order, as real ones are."""
    return UUID(f"{_SINCE + number:012x}{number:020x}")


def store_one_of_each(site, mailbox, whatsapp):
    """Returns the unsubscribe link's path."""
    api, person = site.api, {"id": "seed", "data": workload.data(0)}
    lab.add_email_template(site)
    api.template("notice", "inbox", workload.SUBJECT, workload.SHORT)
    api.provider("seed", "whatsapp", whatsapp.config)
    api.setting("seed", 1)
    api.setting("seed", 2, active_from=LATER)
    for path, body in {
        "types/seed": {"description": "News"},
        "recipients/seed": {"email": "seed@example.test", "devices": [{"address": "fid:seed"}]},
        "recipients/seed/preferences": {"channels": {"sms": False}},
        "subscriptions/seed": {},
        "notification-groups/seed": {"recipient": "seed", "consolidated": True, "cron": "monthly"},
        "trigger-groups/seed": {"notification_group": "seed", "triggers": TRIGGERS},
    }.items():
        api.ok("PUT", path, body)
    api.ok("POST", "activities", {"topic": "orders", "message": {"shop": "seed"}})
    api.ok("POST", "suppressions", {"channel": "email", "address": "gone@example.test", "reason": "Asked."})
    api.finished(api.send("notice", person, context={"order": "0"}))
    api.send("notice", person, channels=["email"], send_at=in_seconds(86400))
    form = {"template": "notice", "send_at": in_seconds(86400)}
    url = f"{site.url}/api/v1/notifications/csv"
    site.session.post(url, form, files={"file": csv(1)}, headers=site.authorization).raise_for_status()
    return mailbox.wait_for(1)[0]["List-Unsubscribe"].strip("<> ").removeprefix(site.url)


def csv(rows):
    lines = [["email", *workload.data(0)], *([workload.address(n), *workload.data(n).values()] for n in range(rows))]
    return "\n".join(map(";".join, lines))


def fill(site, times):
    def copy(table, usual, where="TRUE", **changed):
        """In `changed`, `n` is the copy's number."""
        listing = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND attidentity = ''"
        columns = [name for (name,) in site.query(f"{listing} AND NOT attisdropped", [table])]
        columns += ["id"] if "id" in changed and "id" not in columns else []
        names, values = ", ".join(f'"{c}"' for c in columns), ", ".join(changed.get(c, f'"{c}"') for c in columns)
        seed = f"(SELECT * FROM {table} WHERE {where} LIMIT 1) AS seed"
        site.query(f"INSERT INTO {table} ({names}) SELECT {values} FROM {seed}, {series(usual)}")

    def add(table, usual, **values):
        site.query(
            f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} FROM {series(usual)}"
        )

    def series(usual):
        return f"generate_series(1, {usual * times}) AS n"

    # The first `GROUPS` people have 100 deliveries and inbox messages at the usual size, and the others have one.
    who = f"'p' || CASE WHEN n <= {100 * GROUPS * times} THEN {_GROUP} ELSE n END"
    id_, address = _ID.format("n"), f"{who} || '@example.test'"
    context = "jsonb_build_object('order', n::text, 'businessProcess', 'permit')"
    copy("notifications_notification", 20_000, id=id_, context=context)
    copy(
        "notifications_delivery",
        *(20_000, "status = 'sent'"),
        id=id_,
        notification_id=id_,
        address=address,
        recipient=who,
        subject=who,
    )
    in_large = {"notification_id": _ID.format(_GROUP), "position": "n", "recipient": "''", "subject": "''"}
    for start, usual, state in (
        (10**6, LARGE * GROUPS, {"status": "'failed'", "reason": "'rejected'", "due_at": "NULL"}),
        (2 * 10**6, 1000, {"notification_id": _ID.format("100 + n"), "position": "1"}),
    ):
        changed = in_large | {"id": _ID.format(f"{start} + n"), "address": "'q' || n || '@example.test'"} | state
        copy("notifications_delivery", usual, "status = 'queued' AND recipient = 'seed'", **changed)
    old_id, long_ago = _ID.format(f"n - {100 * 86_400_000}"), "now() - interval '100 days'"
    copy("notifications_notification", 2000, id=old_id, created_at=long_ago)
    old = {"id": old_id, "notification_id": old_id, "updated_at": long_ago}
    copy("notifications_delivery", 2000, "status = 'sent'", **old, address="'old' || n", recipient="''", subject="''")
    copy("inbox_inboxmessage", 20_000, id=id_, owner=who, created_at="created_at - n * interval '1 ms'")
    copy("files_upload", 100, notification_id=id_)
    add(
        "dead_letters_deadletter",
        100 * GROUPS,
        kind="'record'",
        consumer="'notifications'",
        topic="'user-notifications'",
        sensitive="FALSE",
        identity=f"'user-notifications:0:' || n || ':{_SINCE}'",
        template=f"'lost' || {_GROUP} || '.'",
        reason="'There is no template with this name.'",
        value=f"convert_to('{DEAD_RECORD}', 'UTF8')",
        created_at="now()",
    )
    add(
        "channels_capturedmessage",
        2000,
        delivery_id="md5(n::text)",
        channel="'email'",
        address="'c' || n || '@example.test'",
        sensitive="FALSE",
        subject="'Notice'",
        text="repeat('Text. ', 50)",
        html="''",
        details="'{}'",
        created_at="now()",
    )

    copy("recipients_recipient", 20_000, id="n + 100", subject="'p' || n")
    copy("recipients_address", 20_000, recipient_id="n + 100", address="'p' || n || '@example.test'")
    copy("recipients_device", 5000, subject="'p' || n", address="'fid:' || n")
    copy("recipients_preferences", 5000, subject="'p' || n")
    copy("recipients_suppression", 2000, address="'gone' || n || '@example.test'")
    site.query("SELECT setval('recipients_recipient_id_seq', max(id)) FROM recipients_recipient")

    of_email = "name = 'notice' AND channel = 'email'"
    copy("templates_app_templateversion", 100, of_email, id="n", name="'t' || n", digest="md5(n::text)")
    copy("templates_app_template", 100, of_email, id=id_, name="'t' || n", version_id="n")
    copy("templates_app_templateversion", 20, "id = 1", id="10000 + n", number="n + 1", digest="md5(n || 'v')")
    site.query(f"UPDATE templates_app_template SET version_id = {10000 + 20 * times} WHERE name = 't1'")
    copy("notifications_notificationtype", 20, "name = 'seed'", name="'type' || n")
    copy("channels_providersetting", 5, name="'provider' || n")
    copy("live_settings_setting", 100, name="'s' || n")
    copy("live_settings_pastchange", 2000, name=f"'s' || {_GROUP}")
    copy("live_settings_scheduledchange", 20, name="'s1'", active_from="active_from + n * interval '1 day'")
    copy("access_apikey", 20, name="'key' || n", digest="md5(n::text)")
    copy("auth_user", 20, username="'user' || n")
    add(
        "django_admin_log",
        2000,
        action_time="now()",
        action_flag="2",
        change_message="'Changed.'",
        user_id="1 + n % 20",
        object_id="(1 + n % 2)::text",
        object_repr="'Something'",
        content_type_id="1 + n % 20",
    )

    copy("switchboard_subscription", 15, topic="'topic' || n")
    copy("switchboard_notificationgroup", 500, name="'g' || n", recipient="'p' || n", subject="'p' || n")
    renamed = "replace({}::text, 'seed', 'g' || n)"
    rules = {"triggers": f"{renamed.format('triggers')}::jsonb", "rule": renamed.format("rule")}
    copy("switchboard_triggergroup", 500, name="'g' || n", **rules)
    copy("switchboard_match", 10_000, group_id="1 + n % 40")
    copy("switchboard_seenactivity", 10_000, identity="'seen' || n")
    site.query("VACUUM ANALYZE")


def fill_java_database(url, times):
    with psycopg.connect(url) as connection:
        connection.execute(
            f"""{java_database.SCHEMA};
            INSERT INTO notification_template (name, channel, title, content)
                SELECT 'old' || n, 'inbox', 'Notice', 'No ${{no}}' FROM generate_series(1, {20 * times}) AS n;
            INSERT INTO inbox_notification (recipient_id, subject, message)
                SELECT 'old' || n, 'Notice', 'No ' || n FROM generate_series(1, {2000 * times}) AS n"""
        )
