from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recipients.quiet_hours import QuietPeriod, quiet_until
from tests.recipients.test_preferences import PREFERENCES, policy, system

at = datetime.fromisoformat


@pytest.mark.parametrize(
    ("start", "end", "now", "until"),
    [
        ("22:00", "08:00", "2026-01-10T21:59+02:00", None),
        ("22:00", "08:00", "2026-01-10T22:00+02:00", "2026-01-11T08:00+02:00"),
        ("22:00", "08:00", "2026-01-11T07:59+02:00", "2026-01-11T08:00+02:00"),
        ("22:00", "08:00", "2026-01-11T08:00+02:00", None),
        ("13:00", "15:00", "2026-01-11T14:00+02:00", "2026-01-11T15:00+02:00"),
        ("13:00", "13:00", "2026-01-11T13:00+02:00", None),
        # Spring: 03:00 becomes 04:00.
        ("22:00", "08:00", "2026-03-28T23:00+02:00", "2026-03-29T08:00+03:00"),
        ("22:00", "03:30", "2026-03-29T01:00+02:00", "2026-03-29T04:00+03:00"),
        ("03:30", "08:00", "2026-03-29T04:00+03:00", "2026-03-29T08:00+03:00"),
        # Autumn: 04:00 becomes 03:00.
        ("22:00", "08:00", "2026-10-24T23:00+03:00", "2026-10-25T08:00+02:00"),
        ("22:00", "03:30", "2026-10-25T03:10+03:00", "2026-10-25T03:30+03:00"),
        ("22:00", "03:30", "2026-10-25T03:10+02:00", None),
        ("03:30", "08:00", "2026-10-25T03:10+02:00", "2026-10-25T08:00+02:00"),
    ],
)
def test_quiet_hours_end_at_the_right_local_time_even_when_clocks_change(start, end, now, until):
    period = QuietPeriod(time.fromisoformat(start), time.fromisoformat(end))

    assert quiet_until(period, at(now), "Europe/Kyiv") == (until and at(until))


CLOCK_CHANGES = [
    ("Europe/Kyiv", "2026-03-29T01:00Z"),
    ("Europe/Kyiv", "2026-10-25T01:00Z"),
    ("America/Santiago", "2026-04-05T03:00Z"),
    ("America/Santiago", "2026-09-06T04:00Z"),
    ("Australia/Lord_Howe", "2026-10-03T15:30Z"),
]
half_hours = st.builds(time, st.integers(0, 23), st.sampled_from([0, 30]))


@given(st.sampled_from(CLOCK_CHANGES), st.integers(-60, 60), half_hours, half_hours)
def test_quiet_hours_end_when_the_local_clock_first_reaches_their_end(change, steps, start, end):
    zone, now = change[0], at(change[1]) + timedelta(minutes=15 * steps)

    def clock(moment):
        return moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)

    if until := quiet_until(QuietPeriod(start, end), now, zone):
        assert now < until <= now + timedelta(hours=25)
        assert clock(until - timedelta(seconds=1)) < datetime.combine(clock(until).date(), end) <= clock(until)


def test_quiet_hours_are_the_persons_else_the_systems_in_the_recipients_zone(service):
    now = datetime(2026, 1, 10, 21, tzinfo=UTC)
    assert policy().quiet_until(now, "") is None

    system("quiet_hours.start", "22:00")
    system("quiet_hours.end", "8:00")
    assert policy().quiet_until(now, "") == at("2026-01-11T08:00+02:00")
    assert policy().quiet_until(now, "Europe/Lisbon") is None

    service.put(PREFERENCES, {"quiet_hours": {"start": "20:00", "end": "06:00"}})
    assert policy().quiet_until(now, "Europe/Lisbon") == at("2026-01-11T06:00Z")

    service.put(PREFERENCES, {"quiet_hours": {"start": "00:00", "end": "00:00"}})
    assert policy().quiet_until(now, "") is None
