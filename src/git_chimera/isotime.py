"""Reading ISO 8601 times, as people type them and as other tools store them."""

from datetime import UTC, date, datetime


def parse_time(text: str) -> datetime:
    """The moment, in UTC. Without a zone it is UTC, and a day is its start. Raises ValueError."""
    spelled = " ".join(text.upper().split())
    for zone in ("UTC", "GMT"):
        if spelled.endswith(zone):
            spelled = spelled.removesuffix(zone).rstrip()
    try:
        moment = datetime.fromisoformat(spelled)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:40]!r} is not an ISO 8601 time (2026-03-31T14:00Z)") from None


def parse_day_or_time(text: str) -> date:
    """A `date` if `text` names a whole day, else the `datetime` of `parse_time`."""
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        return parse_time(text)


def time_or_none(text: str | None) -> datetime | None:
    """For a time that may be absent or damaged, such as a record's."""
    try:
        return parse_time(text) if text else None
    except ValueError:
        return None
