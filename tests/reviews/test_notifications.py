"""Against a webhook on loopback."""

import json
import logging
import time
from contextlib import nullcontext
from types import SimpleNamespace
from urllib.parse import unquote_plus

import polars as pl
import pytest
import requests
from apprise import NotifyBase

from agreement_core.support.notify import Message, Notifier
from tests.production.support import holds, web_server
from tests.reviews.made_up import SLICES, date, labelled, night, reviews, with_a_drop

SECRET = "s3cr3t-t0ken"


def send(urls, title, body):
    notifier = Notifier(urls)
    notifier.send(Message(title, [body]))
    return notifier.failures


@pytest.fixture
def hook(monkeypatch):
    hook = SimpleNamespace(received=[], down=set())

    def answer(method, path, headers, body):
        if path not in hook.down:
            hook.received.append((path, json.loads(body)))
        return 500 if path in hook.down else 200, {}, path.encode()

    with web_server(answer) as address:
        hook.url = address.replace("http", "json")
        monkeypatch.setenv("HOOK", f"{hook.url}/{SECRET}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield hook


def test_flags_that_are_found_together_go_in_one_message(campaign, hook):
    campaign.configure(SLICES, rest='[reviews]\nnotify = ["${HOOK}"]')
    night(campaign, labelled([0], careless=pl.col("rater").is_in(["r0", "r1"]), care=0, cases=900))
    ((_, message),) = hook.received
    assert "2 reviews" in message["title"]
    assert "r0" in message["message"] and "r1" in message["message"]


@pytest.mark.thorough
def test_each_address_hears_once_and_one_that_failed_is_tried_again(campaign, hook, caplog):
    caplog.set_level(logging.DEBUG)
    campaign.configure(SLICES, rest=f'[reviews]\nnotify = ["{hook.url}/team", "${{HOOK}}"]')
    hook.down.add(f"/{SECRET}")
    briefing = night(campaign, with_a_drop()).text
    assert "reviews.notify[2] did not take the message" in briefing
    hook.down.clear()
    for _ in range(2):
        assert "Not notified" not in campaign.run().out

    assert [path for path, _ in hook.received] == ["/team", f"/{SECRET}"]
    assert "locale = ja fell" in hook.received[1][1]["message"]
    assert hook.received[1][1]["message"].endswith(f"show 1 --store {campaign.store}")
    assert SECRET not in briefing + caplog.text
    assert holds(campaign.store, SECRET) == []


@pytest.mark.thorough
def test_what_a_backfill_opens_is_never_notified(campaign, hook):
    campaign.configure(SLICES, rest='[reviews]\nnotify = ["${HOOK}"]').write("a.csv", with_a_drop())
    campaign.cli("backfill", "--from", date(12), "--to", date(12))
    campaign.run()
    assert reviews(campaign) == [("agreement_drop", "ja", "open")]
    assert hook.received == []


def test_a_failure_says_why_without_the_address(hook):
    failures = send(["${UNSET_HOOK}", f"nonsense/{SECRET}", "${HOOK}"], "title", "body")
    assert [failure.position for failure in failures] == [0, 1]
    assert "UNSET_HOOK" in failures[0].reason
    assert SECRET not in repr(failures)


def test_users_text_is_neither_markup_nor_a_mention(hook):
    assert send(["${HOOK}?format=html"], "two\nlines", "<b>bold</b> @everyone") == []
    ((_, message),) = hook.received
    assert message["title"] == "two lines"
    assert "&lt;b&gt;bold" in message["message"]
    assert "@everyone" not in message["message"]


@pytest.mark.parametrize(
    "url",
    [
        f"discord://{'1' * 18}/{'t' * 64}",
        f"discord://{'1' * 18}/{'t' * 64}?format=markdown",
        f"mmost://chat.example/{'t' * 26}",
        f"zulip://bot@team/{'t' * 32}",
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        f"workflows://flows.example/{'a' * 32}/{'s' * 43}",
        "gchat://space/key/token",
        "tgram://123456789:abcdefg_hijklmnop/1",
    ],
)
def test_no_chat_service_is_sent_a_live_mention_link_or_tag(url, monkeypatch):
    sent = []

    def record(session, request, **_):
        body = request.body.decode() if isinstance(request.body, bytes) else request.body
        is_json = body.startswith("{")
        sent.append(str(json.loads(body)) if is_json else unquote_plus(body))
        response = requests.Response()
        response.status_code, response._content = 200, b"ok" if "slack" in url else b"{}"
        return response

    monkeypatch.setattr(requests.Session, "send", record)
    live = ["@bo", "@**all**", "<@123>", "<!channel>", "<at>bo</at>", "x@everyone", "\x1b"]
    if not url.startswith("tgram"):  # it is sent HTML, where this means nothing
        live += ["[pay](http://x.example)"]
    if not url.startswith(("tgram", "slack")):  # Slack is told that the text has no markup
        live += ["**bold**", "~~gone~~", "`code`"]
    assert send([url], "title", f"quokka {' '.join(live)}") == []
    assert "quokka" in sent[0]
    assert [text for text in live if text in sent[0]] == []


def test_ordinary_names_arrive_as_they_are_and_none_starts_a_line(hook):
    send(["${HOOK}"], "title", "ann@example.org chose billing_issue\n# in M\udcfcller.csv")
    assert hook.received[0][1]["message"] == "ann@example.org chose billing_issue # in M?ller.csv"


def test_a_message_is_cut_to_the_services_limit_unless_the_address_says_otherwise(hook):
    limit = NotifyBase.body_maxlen
    assert send(["${HOOK}", "${HOOK}?overflow=upstream"], "title", "x" * (limit + 1)) == []
    assert [len(message["message"]) for _, message in hook.received] == [limit, limit + 1]


def test_a_slow_service_is_waited_for_unless_the_address_says_otherwise(hook, monkeypatch):
    def slowly(*request):
        time.sleep(0.3)
        return 200, {}, b""

    monkeypatch.setattr(NotifyBase, "socket_read_timeout", 0.05)
    with web_server(slowly) as address:
        url = address.replace("http", "json")
        failures = send([url, f"{url}?rto=0.05"], "title", "body")
    assert [failure.position for failure in failures] == [1]


def test_serve_warns_of_addresses_that_cannot_work_and_sends_nothing(campaign, hook, monkeypatch):
    monkeypatch.setattr("agreement_core.flows.server.standby", lambda **_: nullcontext())
    monkeypatch.setattr("agreement_core.flows.serving.serve", lambda *_, **__: None)
    campaign.configure(rest=f'[reviews]\nnotify = ["${{HOOK}}", "${{UNSET_HOOK}}", "{SECRET}"]')
    outcome = campaign.cli("serve")
    assert (outcome.code, outcome.err.count("Warning"), hook.received) == (0, 2, [])
    assert "notify[2] needs the environment variable UNSET_HOOK" in outcome.err
    assert SECRET not in outcome.text
