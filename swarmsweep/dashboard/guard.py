"""Who may see the dashboard."""

import hashlib
import hmac
import ipaddress
from collections.abc import Collection
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, redirect, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug import Response

COOKIE = "swarmsweep"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _proof(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _without_token() -> str:
    query = urlencode([(name, value) for name, value in request.args.items(multi=True) if name != "token"])
    return f"/{quote(request.path.lstrip('/'))}{'?' if query else ''}{query}"


def guard(app: Flask, token: str, names: Collection[str]) -> None:
    """A foreign Host is how another site's page would reach a server on this machine (DNS rebinding)."""

    @app.before_request
    def admit() -> ResponseReturnValue | None:
        host = urlsplit(f"//{request.host}").hostname or ""
        if not (is_loopback(host) or host in names or _address(host)):
            return (
                "This host name is not the dashboard's. Allow it with --allow-host.",
                403,
                {"Content-Type": "text/plain"},
            )
        if request.endpoint in ("static", "style"):
            return None
        cookie = f"{COOKIE}-{request.environ['SERVER_PORT']}"  # browsers share cookies between a host's ports
        typed = request.values.get("token")
        offered = typed or (request.authorization and request.authorization.token)
        proof = _proof(offered.strip()) if offered else request.cookies.get(cookie, "")
        if not hmac.compare_digest(proof.encode(), _proof(token).encode()):
            return render_template("login.html", wrong=bool(offered), action=_without_token()), 401
        if not typed:
            return None
        response = redirect(_without_token(), 303)  # so that an address that is passed on holds no token
        response.set_cookie(cookie, proof, httponly=True, samesite="Lax")
        return response

    @app.after_request
    def restrict(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response
