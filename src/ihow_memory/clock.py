"""Instants in the store's one format, which is compared as text."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from .errors import Refusal

_WRITTEN_DAY = re.compile(r"^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?")


def instant(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def instant_of(timestamp: float) -> str:
    return instant(datetime.fromtimestamp(timestamp, UTC))


def normalised(value: object) -> str | None:
    """An ISO date or time in the store's format; None for anything else."""
    try:
        moment = datetime.fromisoformat(str(value))
        return instant(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except ValueError, OverflowError:
        return None


def as_written(text: str) -> tuple[str, str] | None:
    """A past date or time that a person wrote: its instant, and its day unless it was written in UTC."""
    iso = _WRITTEN_DAY.sub(lambda date: "{}-{:0>2}-{:0>2}".format(*date.groups()), text.strip())
    try:
        at = instant(moment := datetime.fromisoformat(iso))  # with no offset, it is local time
        day = "" if moment.tzinfo == UTC else moment.date().isoformat()
        return (min(at, instant()), day) if age_seconds(at) > -86_400 else None
    except ValueError, OverflowError, OSError:
        return None


def local_day(at: str, zone: tzinfo | None = None) -> str:
    """The date that the user's calendar showed at that instant."""
    try:
        return datetime.fromisoformat(at).astimezone(zone).date().isoformat()
    except ValueError, OverflowError, OSError:
        return at[:10]


def moment_named(argument: str, text: str) -> str:
    """The instant that a caller means by a date, or by a span back from now such as 24h, 7d or 2w."""
    if back := re.fullmatch(r"(\d{1,4})([hdw])", text.strip()):
        hours = int(back[1]) * {"h": 1, "d": 24, "w": 168}[back[2]]
        return instant(datetime.now(UTC) - timedelta(hours=hours))
    if at := normalised(text.strip()):
        return at
    raise Refusal("invalid_argument", f"{argument} takes 24h, 7d, 2w or a date such as 2027-01-31.")


def span(since: str, until: str) -> tuple[str, str]:
    """Both ends as instants, each empty if it is not given. A day given as `until` is included."""
    until = f"{until.strip()}T23:59:59.999Z" if re.fullmatch(r"\s*\d{4}-\d\d-\d\d\s*", until) else until
    return since.strip() and moment_named("since", since), until.strip() and moment_named("until", until)


def age_seconds(at: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds()


def day(zone: tzinfo | None) -> str:
    return datetime.now(zone).date().isoformat()


def file_stamp(at: str) -> str:
    return at[:19].replace("-", "").replace(":", "") + "Z"
