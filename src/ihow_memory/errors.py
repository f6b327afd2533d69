"""The one error that callers are meant to see."""


class Refusal(Exception):
    """A stable code, then what to do next."""

    def __init__(self, code: str, advice: str) -> None:
        super().__init__(f"{code}: {advice}")
        self.code = code
