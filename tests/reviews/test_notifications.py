"""Against a webhook on loopback."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from agreement_core.notify import send
from tests.reviews.made_up import SLICES, date, night, reviews, with_a_drop

SECRET = "s3cr3t-t0ken"


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_down = self.path in self.server.down
        if not is_down:
            self.server.received.append((self.path, message))
        self.send_response(500 if is_down else 200)
        self.end_headers()
        self.wfile.write(self.path.encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hook(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Webhook) as server:
        server.received, server.down = [], set()
        server.url = f"json://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("HOOK", f"{server.url}/{SECRET}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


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
    assert SECRET not in briefing + caplog.text
    files = (path for path in campaign.store.rglob("*") if path.is_file())
    assert not any(SECRET.encode() in path.read_bytes() for path in files)


def test_what_a_backfill_opens_is_never_notified(campaign, hook):
    campaign.configure(SLICES, rest='[reviews]\nnotify = ["${HOOK}"]').write("a.csv", with_a_drop())
    campaign.cli("backfill", "--from", date(11), "--to", date(12))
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
