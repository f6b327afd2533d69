"""Instants in the store's one format, which is compared as text."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from .errors import Refusal


def instant(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def instant_of(timestamp: float) -> str:
    return instant(datetime.fromtimestamp(timestamp, UTC))


def normalised(value: object) -> str | None:
    """An ISO date or time in the store's format; None for anything else."""
    try:
        moment = datetime.fromisoformat(str(value))
        return instant(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        return None


def moment_named(argument: str, text: str) -> str:
    """The instant that a caller means by a date, or by a span back from now such as 24h, 7d or 2w."""
    if span := re.fullmatch(r"(\d{1,4})([hdw])", text.strip()):
        return instant(
            datetime.now(UTC) - timedelta(hours=int(span[1]) * {"h": 1, "d": 24, "w": 168}[span[2]])
        )
    if at := normalised(text.strip()):
        return at
    raise Refusal("invalid_argument", f"{argument} takes 24h, 7d, 2w or a date such as 2027-01-31.")


def age_seconds(at: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds()


def day(zone: tzinfo | None) -> str:
    return datetime.now(zone).date().isoformat()


def file_stamp(at: str) -> str:
    return at[:19].replace("-", "").replace(":", "") + "Z"
