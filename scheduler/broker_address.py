"""A Redis URL, read once, so that our own client and Celery's connect alike."""

import re
import ssl
from typing import Any, NamedTuple
from urllib.parse import parse_qs, quote, urlsplit

from redis.connection import parse_url

from swarmsweep.core.errors import PASSWORD_OPTION, SwarmsweepError

SOCKET_OPTIONS = (
    "socket_timeout",
    "socket_connect_timeout",
    "socket_keepalive",
    "health_check_interval",
    "client_name",
)
TLS_OPTIONS = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs", "ssl_check_hostname")
OPTIONS = ("username", "password", "db", *SOCKET_OPTIONS, *TLS_OPTIONS)
TIMEOUTS = {"socket_connect_timeout": 5, "socket_timeout": 10}

_CERTIFICATE_RULES = {"none": ssl.CERT_NONE, "optional": ssl.CERT_OPTIONAL, "required": ssl.CERT_REQUIRED}
# Never shown back: a mistyped URL may hold a password anywhere.
_MALFORMED = (
    "The broker setting must be a URL of the form redis://:password@host:port/0. "
    "In a password, write / as %2F, ? as %3F, & as %26 and # as %23."
)


class BrokerAddress(NamedTuple):
    label: str
    url: str  # with its password, and without options
    socket_options: dict[str, Any]
    tls_options: dict[str, Any]  # empty without TLS

    @classmethod
    def parse(cls, text: str) -> BrokerAddress:
        try:
            parts = urlsplit(text.strip())
            place = f"{f'[{parts.hostname}]' if ':' in (parts.hostname or '') else parts.hostname}:{parts.port or 6379}"
        except ValueError:
            raise SwarmsweepError(_MALFORMED) from None
        query = parse_qs(parts.query, keep_blank_values=True)
        if (
            parts.scheme not in ("redis", "rediss")
            or not (parts.path.strip("/") or "0").isdigit()
            or not re.fullmatch(r"[\w.:%-]+", parts.hostname or "")
            or parts.fragment
            or any(PASSWORD_OPTION.search(values[0]) for name, values in query.items() if name != "password")
        ):
            raise SwarmsweepError(_MALFORMED)
        secure = parts.scheme == "rediss"
        if not query.keys() <= set(OPTIONS) or (not secure and query.keys() & set(TLS_OPTIONS)):
            raise SwarmsweepError(
                f"The broker's URL has an unknown option. These are known: {', '.join(OPTIONS)}; "
                f"those for TLS need rediss://. {_MALFORMED}"
            )
        try:
            given = parse_url(parts.geturl())
        except ValueError as error:
            raise SwarmsweepError(f"The broker's URL has a faulty option: {error}") from None
        account = ":".join(quote(given.get(name, ""), safe="") for name in ("username", "password"))
        return cls(
            f"Redis at {place}",
            f"{parts.scheme}://{'' if account == ':' else account + '@'}{place}/{given.get('db', 0)}",
            TIMEOUTS | {name: given[name] for name in SOCKET_OPTIONS if name in given},
            _tls_options(given) if secure else {},
        )


def _tls_options(given: dict[str, Any]) -> dict[str, Any]:
    """Left alone, Celery would accept any certificate."""
    rule = _CERTIFICATE_RULES.get(given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_"))
    if rule is None:
        raise SwarmsweepError("In the broker's URL, ssl_cert_reqs must be required, optional or none.")
    options = {name: given[name] for name in TLS_OPTIONS if name in given}
    return {"ssl_check_hostname": rule != ssl.CERT_NONE, **options, "ssl_cert_reqs": rule}
