"""The one error that callers are meant to see."""


class Refusal(Exception):
    """A stable code, then what to do next."""

    def __init__(self, code: str, advice: str) -> None:
        super().__init__(f"{code}: {advice}")
        self.code = code


def cause_of(error: OSError | Refusal) -> str:
    """Why a file could not be read, without the path that the system adds."""
    return getattr(error, "strerror", None) or str(error)
