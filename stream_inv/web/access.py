"""Who may use the web server. Any page in the user's browser can try, even on loopback."""

import hmac
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from stream_inv.errors import InputError

_SHORTEST_SECRET = 16
_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class WebAccess:
    host: str = "127.0.0.1"
    port: int = 0
    origins: tuple[str, ...] = ()  # of other sites' pages, each as `parse_origin` gives it
    secret: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.secret is None and not _is_loopback(self.host):
            raise InputError(f"--web {self.host} would let other machines in: add --secret FILE")
        if self.secret is not None and len(self.secret) < _SHORTEST_SECRET:
            raise InputError(f"the secret must have {_SHORTEST_SECRET} characters or more")

    def refusal(self, host: str, origin: str | None) -> str | None:
        """Why a request with these two headers is refused, if it is."""
        try:
            asked = urlsplit(f"//{host}")
            name, port = asked.hostname or "", asked.port
        except ValueError:
            return "the Host header is malformed"
        # A stranger's name can be made to lead here (DNS rebinding). An address cannot.
        own = _is_loopback(name) or name == self.host.lower()
        own = own or not _is_loopback(self.host) and _address(name) is not None
        if not own and name not in (urlsplit(each).hostname for each in self.origins):
            return "this host name is not allowed: see --allow-origin"
        pages = [f"http://{host.lower()}"] if own else []
        if _is_loopback(name):
            pages += [f"http://{alias}:{port}" for alias in ("localhost", "127.0.0.1")]
        if origin is not None and origin not in (*pages, *self.origins):
            return "pages of this origin are not allowed: see --allow-origin"
        return None

    def accepts(self, secret: str) -> bool:
        return self.secret is None or hmac.compare_digest(secret.encode(), self.secret.encode())


def parse_origin(text: str) -> str:
    """As a browser would write it in its Origin header."""
    try:
        parts = urlsplit(text)
        name, port = (parts.hostname or "").encode("idna").decode(), parts.port
        if parts.scheme and name and "*" not in name and parts.path in ("", "/"):
            suffix = "" if port in (None, _USUAL_PORTS.get(parts.scheme)) else f":{port}"
            return f"{parts.scheme}://{bracketed(name)}{suffix}"
    except ValueError:
        pass
    raise InputError(f"an origin names one site, as in http://localhost:5173, not {text!r}")


def bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _is_loopback(name: str) -> bool:
    return address.is_loopback if (address := _address(name)) else name.lower() == "localhost"


def _address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None
