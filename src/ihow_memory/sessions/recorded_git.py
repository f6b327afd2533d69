"""The part of git's state that is kept with saved work."""

from pydantic import BaseModel
from pydantic.alias_generators import to_camel


class RecordedGit(BaseModel, alias_generator=to_camel, populate_by_name=True, serialize_by_alias=True):
    """A checkout's state when work was saved. What git could not tell in time is None."""

    repo: str | None = None
    branch: str | None = None
    head: str | None = None
    dirty: bool | None = None
    status_hash: str | None = None
    # These two are in our own records only, since the checkpoint format is closed.
    uncommitted: list[str] = []
    hashes: dict[str, str] | None = None  # of those files, and of the ones that the work wrote
