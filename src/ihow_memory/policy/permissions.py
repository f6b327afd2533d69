"""Who may take a note out of memory, or put it back."""

from typing import Literal

from ..model import Caller


def retiring_needs(
    caller: Caller,
    *,
    is_pinned: bool,
    is_guarded: bool = False,  # a person wrote or approved it
    is_confirmed: bool = False,
    is_restated: bool = False,  # the user has just typed a new version of it
) -> Literal["the user", "confirmation"] | None:
    """What is still missing before the caller may forget, replace or restore a note."""
    if is_restated:
        return None
    if is_pinned and not caller.is_person:
        return "the user"
    return "confirmation" if is_guarded and not is_confirmed else None
