"""The notifier: sends messages through Apprise, as plain text on every service.

Addresses hold secrets, so nothing here ever repeats one.
"""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agreement_core.support.text import CONTROL

if TYPE_CHECKING:
    from apprise import Apprise, NotifyBase

TIMEOUT_SECONDS = 20

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# The places where a zero-width space defuses a mention, a disguised link or a tag.
_MENTION = re.compile(r"(?<=@)(?<![^\W_]@)|(?<=@)(?=everyone|here|room)", re.IGNORECASE)
_LINK_OR_TAG = re.compile(r"(?<=\])(?=\()|(?<=<)(?=\S)")
# An underscore inside a word is no markup.
_MARKDOWN = re.compile(r"[\\`*~|\[\]]|(?<![^\W_])_|_(?![^\W_])|\$(?=\$)|&(?=#?\w+;)")
# These draw Markdown in what Apprise sends them as plain text. Zulip has no backslash escapes.
_BACKSLASH_SERVICES = {"Discord", "Fluxer", "Guilded", "Mattermost", "Nextcloud Talk", "Revolt"}
_ENTITY_SERVICES = {"Zulip"}


@dataclass(frozen=True)
class Message:
    """What to say. It may name files, questions, classes, slices and raters, but no other cell."""

    title: str
    lines: Sequence[str]


@dataclass(frozen=True)
class Failure:
    """Why one address was not reached."""

    position: int  # in the list of addresses, from 0
    reason: str

    def __str__(self) -> str:
        return f"reviews.notify[{self.position + 1}] {self.reason}"


class Notifier:
    """Sends to Apprise URLs, with each `${NAME}` taken from the environment. Never raises.

    An address that fails is not tried again, so a service that hangs is waited for only once.
    """

    def __init__(self, urls: Sequence[str]) -> None:
        self.urls = urls
        self.failures: list[Failure] = []

    def send(self, message: Message, skip: Sequence[str] = ()) -> list[str]:
        """Sends the message to every address but those in `skip`, and returns those it reached."""
        reached = []
        for position, url in enumerate(self.urls):
            if url in skip or any(failure.position == position for failure in self.failures):
                continue
            if reason := _attempt(url, message):
                self.failures.append(Failure(position, reason))
            else:
                reached.append(url)
        return reached


def unusable(urls: Sequence[str]) -> list[Failure]:
    """Returns what is wrong with the addresses, as far as can be told without sending anything."""
    with _no_logging():
        outcomes = [_services(url) for url in urls]
    return [Failure(at, reason) for at, reason in enumerate(outcomes) if isinstance(reason, str)]


def _attempt(url: str, message: Message) -> str | None:
    """Sends to one address. Returns why it was not reached, or None if it was."""
    import apprise  # slow, and most nights have nothing to say

    with _no_logging():
        if isinstance(services := _services(url), str):
            return services
        results = [
            apprise.Apprise(service, asset=services.asset).notify(
                "\n".join(_as_text(line, service) for line in message.lines),
                _as_text(message.title, service),
                apprise.NotifyType.WARNING,
                body_format=apprise.NotifyFormat.TEXT,
                timeout=TIMEOUT_SECONDS,
            )
            for service in services
        ]
    return None if all(results) else "did not take the message. Check the address and the service."


def _services(url: str) -> "Apprise | str":
    """Returns what sends to the address, or else why nothing can."""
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
    """Sets the options that the address does not choose for itself."""
    from apprise import OverflowMode

    # Apprise would send a message that is too long as it is, to be rejected night after night.
    if "overflow=" not in url and service.overflow_mode is OverflowMode.UPSTREAM:
        service.overflow_mode = OverflowMode.TRUNCATE
    # It would wait four seconds, so a slow service that took the message would get it again.
    if "rto=" not in url:
        service.socket_read_timeout = TIMEOUT_SECONDS


def _as_text(line: str, service: "NotifyBase") -> str:
    """Makes one line show as it is written, and ring nobody.

    Apprise escapes text that it converts to HTML or Markdown, but never a mention.
    """
    from apprise import NotifyFormat

    line = CONTROL.sub("", " ".join(line.split())).encode(errors="replace").decode()
    line = _MENTION.sub("\N{ZERO WIDTH SPACE}", line)
    sent_as = service.resolve_format(NotifyFormat.TEXT)
    if sent_as != NotifyFormat.HTML:
        line = _LINK_OR_TAG.sub("\N{ZERO WIDTH SPACE}", line)
    if sent_as == NotifyFormat.TEXT and str(service.service_name) in _BACKSLASH_SERVICES:
        return _MARKDOWN.sub(r"\\\g<0>", line)
    if str(service.service_name) in _ENTITY_SERVICES:
        return _MARKDOWN.sub(lambda found: f"&#{ord(found[0])};", line)
    return line


@contextmanager
def _no_logging() -> Iterator[None]:
    """Silences Apprise and the HTTP libraries under it, which log addresses."""
    logging.getLogger("apprise").propagate = False  # a sender that timed out may log later
    earlier = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        yield
    finally:
        logging.disable(earlier)
