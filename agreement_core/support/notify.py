"""Sends a message through Apprise. Addresses hold secrets, so nothing here ever repeats one."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from apprise import Apprise, NotifyBase

TIMEOUT_SECONDS = 20

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# Some chat services ring a whole team for these, even in plain text.
_MENTION = re.compile(r"(?<!\w)@(?=everyone|here|channel|all\b|room)|(?<=<)@", re.IGNORECASE)


@dataclass(frozen=True)
class Failure:
    position: int  # in the list of addresses, from 0
    reason: str

    def __str__(self) -> str:
        return f"reviews.notify[{self.position + 1}] {self.reason}"


def send(urls: Sequence[str], title: str, body: str) -> list[Failure]:
    """Tries every address, with each `${NAME}` taken from the environment. Never raises."""
    return _failures(attempt(url, title, body) for url in urls)


def unusable(urls: Sequence[str]) -> list[Failure]:
    """What is wrong with the addresses, as far as can be told without sending anything."""
    with _no_logging():
        return _failures(map(_services, urls))


def attempt(url: str, title: str, body: str) -> str | None:
    """Why one address was not reached, or None if it was."""
    import apprise  # slow, and most nights have nothing to say

    with _no_logging():
        if isinstance(services := _services(url), str):
            return services
        # Declared as text, each service escapes whatever it would take for markup.
        result = services.notify(
            _quiet(body),
            " ".join(_quiet(title).split()),
            apprise.NotifyType.WARNING,
            body_format=apprise.NotifyFormat.TEXT,
            timeout=TIMEOUT_SECONDS,
        )
    return None if result else "did not take the message. Check the address and the service."


def _failures(outcomes: Iterable[object]) -> list[Failure]:
    return [Failure(at, reason) for at, reason in enumerate(outcomes) if isinstance(reason, str)]


def _services(url: str) -> "Apprise | str":
    """What sends to the address, or else why nothing can."""
    if unset := [name for name in _VARIABLE.findall(url) if not os.environ.get(name)]:
        return f"needs the environment variable {unset[0]}, which is not set. Set it for the run."
    import apprise

    services = apprise.Apprise(asset=apprise.AppriseAsset(interpret_emojis=False))
    url = _VARIABLE.sub(lambda found: os.environ[found[1]].strip(), url)
    if not services.add(url):
        return "is not an Apprise URL. It should start like slack://, mailto:// or json://."
    for service in services:
        _set_defaults(service, url)
    return services


def _set_defaults(service: "NotifyBase", url: str) -> None:
    """Where the address does not choose for itself."""
    from apprise import OverflowMode

    # Apprise would send a message that is too long as it is, to be rejected night after night.
    if "overflow=" not in url and service.overflow_mode is OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.TRUNCATE
    # It would wait four seconds, so a slow service that took the message would get it again.
    if "rto=" not in url:
        service.socket_read_timeout = TIMEOUT_SECONDS


def _quiet(text: str) -> str:
    return _MENTION.sub("@\N{ZERO WIDTH SPACE}", text)


@contextmanager
def _no_logging() -> Iterator[None]:
    """Apprise and the HTTP libraries under it log addresses, and servers' replies quote them."""
    logging.getLogger("apprise").propagate = False  # a sender that timed out may log later
    earlier = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(earlier)
