"""Explains proxy and certificate settings that stop an HTTP client from being made."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from agreement_core.errors import ConfigError

_PROXIES = {"http_proxy", "https_proxy", "all_proxy", "no_proxy"}
_CERTIFICATES = {"ssl_cert_file", "ssl_cert_dir", "prefect_api_ssl_cert_file"}


def proxy_settings() -> str:
    """Names the proxy variables that are set. Their values may hold passwords."""
    return _those_set(_PROXIES)


def require_network_settings() -> None:
    """Raises ConfigError if no httpx client can be made, before a library fails to make one."""
    if _those_set(_PROXIES | _CERTIFICATES):
        import httpx

        with network_settings_checked():
            httpx.Client().close()


@contextmanager
def network_settings_checked() -> Iterator[None]:
    """Wraps the making of an httpx client, which reads these settings and sends nothing yet."""
    import httpx

    try:
        yield
    except OSError as error:
        if not (names := _those_set(_CERTIFICATES)):
            raise
        raise ConfigError(
            f"The certificates in {names} cannot be loaded: {error.strerror}. "
            "Name a PEM file that exists, or unset the variable."
        ) from None
    except (ImportError, ValueError, httpx.InvalidURL) as error:
        if not (names := proxy_settings()):
            raise
        remedy = (
            "A SOCKS proxy needs a package: pip install 'httpx[socks]'."
            if isinstance(error, ImportError)
            else "Write a proxy as http://HOST:PORT, and NO_PROXY as hosts with commas between."
        )
        raise ConfigError(f"The proxy settings in {names} cannot be used. {remedy}") from None


def _those_set(names: set[str]) -> str:
    return ", ".join(sorted(n for n, value in os.environ.items() if value and n.lower() in names))
