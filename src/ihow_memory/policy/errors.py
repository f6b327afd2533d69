"""Finding the error messages in a prompt or in a failed command's output."""

import re
from itertools import islice

from ..text import ends
from .scanning import Pattern, fold

_ERROR = Pattern(
    r"\b(?:[\w.]*(?:Error|Exception)(?: \[\w+\])?: +[^\s{]|npm (?:ERR!|error) \w|(?i:error(?:\[\w+\]| \w+\d)?"
    r"|panic|fatal(?: error)?): [^\s{]|E(?:CONN[A-Z]+|ADDRINUSE|NOENT|ACCES|PERM|TIMEDOUT|NOTFOUND"
    r"|NOSPC):? \w|Segmentation fault|panicked at )[^\n。，]*"
)
_IN_CODE = re.compile(r"\b(?:raise|except|throw|catch|class|def|echo)[ (][^:]*$|[(=] ?f?[\"']$|(?:{|the) $")
# Less sure signs, for output and for lines that were pasted.
_COMPLAINS = Pattern(
    r"(?i)error|exception|fail|fatal|panic|denied|refused|timed? ?out|assert|mismatch|cannot|can't|could not"
    r"|unable|not found|no such|invalid|undefined|unexpected|exceed|overflow|killed|\bwarn|错误|失败|异常"
    r"|无法"
)
_IS_PROSE = Pattern(r"^[^:=\[(]*$|(?i:\b(?:i|we|my|our|please)\b)")
# Lines that end any failure, whatever its cause.
_SAYS_NOTHING = Pattern(
    r"(?i)exit(?:ed)? (?:with )?(?:code|status)|could not compile|build fail|(?:^| )\d+ (?:failed|passed"
    r"|errors?)\b|^\W*FAIL\s|PASS=|^Traceback|^\s+(?:at|File) "
)


def errors_in(text: str) -> list[str]:
    """Up to three distinct error lines, each cut to begin at the error. Named errors come before others."""
    plain, found = fold(ends(text, 20_000)), []
    for start, end in islice(_ERROR.spans(plain), 200):  # a log may repeat one without end
        before = plain[max(start - 80, 0) : start].rpartition("\n")[2]
        if not _IN_CODE.search(before):
            line = re.sub(r"(?i)^error: (?=[\w.]+(?:Error|Exception): )", "", plain[start:end][:300])
            line = next((line.partition(mark)[0] for mark in '`"' if before.count(mark) % 2), line)
            found.append(re.split(r"[.?!] +[A-Z]", line)[0].rstrip(". \r"))
    return sorted(dict.fromkeys(found), key=lambda line: line.lower().startswith("error: "))[:3]


def complaints_in(text: str) -> list[str]:
    """The errors in a text, then a few of its last lines that look like a program's complaint."""
    errors, lines = errors_in(text), fold(text[-4000:]).splitlines()
    others = [line.strip() for line in lines if len(line) < 400 and _COMPLAINS.occurs_in(line)]
    others = [line for line in others if not (_IS_PROSE.occurs_in(line) or any(e in line for e in errors))]
    return [line for line in dict.fromkeys(errors + others) if not _SAYS_NOTHING.occurs_in(line)][:4]
