"""The errors that users are shown as a message, without a traceback."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

MAX_NAMES_LISTED = 12

PASSWORD_OPTION = re.compile(r"((?:password|passwd|pwd)\s*(?:=|%3D))\S*", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"(\b[\w+]{2,20}:/+[^\s:/@]*:)\S*(?=@)")


def without_passwords(text: str) -> str:
    """A URL may be typed in the wrong place, and a message then quotes it."""
    return PASSWORD_OPTION.sub(r"\1***", _PASSWORD_IN_URL.sub(r"\1***", text))


class SwarmsweepError(Exception):
    """Something that the user can put right. The message names the cause and holds no password."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class UnavailableError(SwarmsweepError):
    """A server cannot be used just now. Work that is under way waits for it."""


class DiskFullError(UnavailableError):
    pass


@contextmanager
def errors_prefixed_with(source: object) -> Iterator[None]:
    try:
        yield
    except SwarmsweepError as error:
        raise SwarmsweepError(f"{source}: {error}") from None


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the valid name nearest to `name`, or with the valid names if none is near."""
    names = {each.lower(): each for each in known}
    if nearest := get_close_matches(name.lower(), names, n=1, cutoff=0.5):
        return f"Did you mean {names[nearest[0]]!r}?"
    if not names:
        return "There are none yet."
    listed = ", ".join(list(names.values())[:MAX_NAMES_LISTED])
    return f"Choose from: {listed}{', ...' if len(names) > MAX_NAMES_LISTED else '.'}"
