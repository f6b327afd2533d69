"""Instants in the store's one format, which is compared as text."""

from datetime import UTC, datetime, tzinfo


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


def age_seconds(at: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(at)).total_seconds()


def day(zone: tzinfo | None) -> str:
    return datetime.now(zone).date().isoformat()


def file_stamp(at: str) -> str:
    return at[:19].replace("-", "").replace(":", "") + "Z"
