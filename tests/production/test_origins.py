"""Which requests reach the Prefect server, and what projects are called there."""

import asyncio
from pathlib import Path

import pytest

from agreement_core.flows.names import deployment_name, slug
from agreement_core.flows.origins import OwnOriginOnly

OWN = "127.0.0.1:4200"


def reaches(kind, headers):
    reached, sent = [], []

    async def app(scope, receive, send):
        reached.append(scope)

    async def send(message):
        sent.append(message)

    raw = [(name.encode(), value.encode()) for name, value in headers.items()]
    asyncio.run(OwnOriginOnly(app, ["server"])({"type": kind, "headers": raw}, None, send))
    assert bool(sent) != bool(reached)
    return bool(reached)


@pytest.mark.parametrize("kind", ["http", "websocket"])
@pytest.mark.parametrize(
    ("headers", "is_allowed"),
    [
        ({"host": OWN}, True),
        ({"host": "server:4200"}, True),
        ({"host": "[::1]:4200"}, True),
        ({"host": OWN, "origin": f"http://{OWN}"}, True),
        ({"host": OWN, "origin": "http://localhost:4200"}, True),
        ({"host": OWN, "origin": "https://elsewhere.example"}, False),
        ({"host": OWN, "origin": "http://localhost:8888"}, False),
        ({"host": OWN, "origin": "null"}, False),
        ({"host": OWN, "origin": "http://localhost:x"}, False),
        ({"host": OWN, "sec-fetch-dest": "iframe", "sec-fetch-site": "cross-site"}, False),
        ({"host": "rebound.example:4200"}, False),
        ({"host": "rebound.example:4200", "origin": "http://rebound.example:4200"}, False),
        ({}, False),
    ],
)
def test_only_programs_and_the_servers_own_ui_get_through(kind, headers, is_allowed):
    assert reaches(kind, headers) == is_allowed


def test_names_in_other_scripts_stay_apart_and_latin_ones_stay_as_they_are():
    names = ["評価", "Оценка", "評価 2", "Оценка 2", "2", "chat 🙂", "chat 🙁", "कि", "की"]
    assert len({slug(name) for name in names} - {""}) == len(names)
    assert [slug(name) for name in ("Support Tone_2", "Qualité — Q1")] == [
        "support-tone-2",
        "qualit-q1",
    ]
    assert deployment_name("評価", Path("/a")) == deployment_name("", Path("/a"))
