"""The S3 client that reading and publishing share, and its failures in plain words."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agreement_core.errors import ConfigError, LocationError
from agreement_core.support.network import proxy_settings

_NO_CREDENTIALS = (
    "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, where the run takes place."
)
_NO_SIGN_IN = "Check AWS_PROFILE, and that its sign-in has not expired."
_NO_ACCESS = "Check the credentials in the environment, and what they are allowed to do there."
_NO_ANSWER = "Check the address, and AWS_ENDPOINT_URL if the server is not Amazon's."


@contextmanager
def s3(address: str, action: str) -> Iterator[Any]:
    """Yields the fsspec file system. It retries by itself, so an error that comes out is final."""
    try:
        import s3fs
        from aiohttp import ClientError
        from botocore.exceptions import BotoCoreError
    except ImportError as error:
        raise ConfigError(
            f"{address} needs the s3 extra. In a clone of agreement, run: pip install '.[s3]'"
        ) from error

    try:
        # A worker lives for many nights, and must not remember last night's listing.
        yield s3fs.S3FileSystem(
            use_listings_cache=False,
            config_kwargs={"retries": {"mode": "standard"}, "read_timeout": 60},
        )
    except (OSError, ValueError, BotoCoreError, ClientError) as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".") or "it timed out"
        raise LocationError(f"{address} cannot be {action}: {cause}. {_remedy(error)}") from error


def _remedy(error: Exception) -> str:
    from botocore import exceptions as boto

    if isinstance(error, boto.NoCredentialsError | boto.PartialCredentialsError):
        return _NO_CREDENTIALS
    no_sign_in = (
        boto.ProfileNotFound,
        boto.CredentialRetrievalError,
        boto.TokenRetrievalError,
        boto.SSOError,
    )
    if isinstance(error, no_sign_in):
        return _NO_SIGN_IN
    if isinstance(error, PermissionError):
        return _NO_ACCESS
    # botocore's errors do not say whether a proxy or a certificate file was at fault.
    bundle = "AWS_CA_BUNDLE" if os.environ.get("AWS_CA_BUNDLE") else ""
    settings = ", ".join(filter(None, [bundle, proxy_settings()]))
    return f"{_NO_ANSWER} Check {settings} too." if settings else _NO_ANSWER


def error_code(error: OSError) -> str | None:
    """S3's own name for a failure, which tells a missing key from a missing bucket."""
    response: dict[str, dict[str, str]] = getattr(error.__cause__, "response", {})
    return response.get("Error", {}).get("Code")
