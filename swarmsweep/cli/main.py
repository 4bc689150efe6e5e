"""The entry point."""

import atexit
import gc
import logging
import os
import re
import sys

from swarmsweep.cli.database import AT_EXIT
from swarmsweep.core.errors import PASSWORD_OPTION, SwarmsweepError, without_passwords

URL_OPTIONS = {"--db": "SWARMSWEEP_DB", "--broker": "SWARMSWEEP_BROKER", "--to": "SWARMSWEEP_TO"}
_HOLDS_PASSWORD = re.compile(f":.*@|{PASSWORD_OPTION.pattern}", re.IGNORECASE)
_URL = re.compile(r"(-[\w-]+=)?(postgres|redis)[\w+]*:/", re.IGNORECASE)


def _move_passwords_off_the_command_line() -> None:
    """Other users can read a command line but not an environment, so start again with the URLs there."""
    kept, moved = [], {}
    arguments = iter(sys.argv[1:])
    for argument in arguments:
        option, equals, value = argument.partition("=")
        if option in URL_OPTIONS and (value := value if equals else next(arguments, "")):
            if _HOLDS_PASSWORD.search(value):
                moved[URL_OPTIONS[option]] = value
                continue
            argument = f"{option}={value}"
        if _URL.match(argument) and _HOLDS_PASSWORD.search(argument):  # a usage error would quote it
            sys.exit(f"Error: A URL with a password belongs after {', '.join(URL_OPTIONS)}, or in the environment.")
        kept.append(argument)
    if moved:
        start = sys.orig_argv[: len(sys.orig_argv) - len(sys.argv) + 1]
        os.execve(sys.executable, [sys.executable, *start[1:], *kept], os.environ | moved)


class _ToStandardError(logging.Handler):
    """Looks the stream up each time, since a progress bar puts its own in place."""

    def emit(self, record: logging.LogRecord) -> None:
        print(without_passwords(self.format(record)), file=sys.stderr, flush=True)


def main() -> None:
    _move_passwords_off_the_command_line()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no command gains from more, and they slow start-up
    # Looking for garbage among the libraries' objects, as they load and at exit, would take a third of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # as our files are, whatever the locale
    logging.basicConfig(handlers=[_ToStandardError()], format="%(message)s")
    logging.getLogger("swarmsweep").setLevel(logging.INFO)
    execute(sys.argv[1:])


def execute(arguments: list[str]) -> None:
    """Run one command. It ends in SystemExit."""
    try:
        from swarmsweep.cli.app import app

        with AT_EXIT:
            app(arguments, prog_name="swarmsweep")
    except SwarmsweepError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(f"Error: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
    except KeyboardInterrupt:
        sys.exit(130)
