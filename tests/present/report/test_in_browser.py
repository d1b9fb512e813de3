"""The report in a real browser, with markup wherever a user can put text."""

import os
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PLACES = ["project", "question", "rater", "label", "slice", "id", "text"]

pytestmark = pytest.mark.skipif(
    CHROMIUM is None and os.environ.get("CI") != "true", reason="chromium is not installed"
)


def markup(place):
    return f"""</svg>"><img src=x.png><script>alert(1)</script>{{{{7*7}}}}{place}"""


@pytest.fixture
def report(campaign):
    """Five weeks, in the last of which one slice falls apart and opens a review."""
    rng, case = np.random.default_rng(0), np.arange(1400)
    day, is_marked = case // 40, case % 4 == 0
    truth = rng.integers(0, 2, len(case))
    cases = pl.DataFrame(
        {
            "case_id": [f"{markup('id')}{number}" for number in case],
            "question": markup("question"),
            "labelled_at": np.datetime64("2026-03-02") + day.astype("timedelta64[D]"),
            "team": np.where(is_marked, markup("slice"), "plain"),
            "text": markup("text") + "\u202e" + "w" * 500,
        }
    )
    slips = rng.random(len(case)) < np.where(is_marked & (day >= 28), 0.9, 0.02)
    classes = pl.Series([markup("label"), "fine"])
    labels = {markup("rater"): truth, "other": truth ^ slips}
    rows = [cases.with_columns(rater=pl.lit(r), label=classes[x]) for r, x in labels.items()]
    campaign.configure(top=f"project = '{markup('project')}'\nslices = ['team']")
    campaign.write("labels.csv", pl.concat(rows))
    campaign.run("--as-of", "2026-04-05")
    return campaign.store / "report.html"


def test_the_report_is_inert_self_contained_and_fits_a_phone(report):
    assert CHROMIUM, "CI must install chromium"
    requests, complaints = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        # The page's own policy would block what bad escaping let in, and so hide it.
        page = browser.new_page(viewport={"width": 390, "height": 800}, bypass_csp=True)
        page.on("request", lambda request: requests.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(what))
        page.goto(report.as_uri())

        assert complaints == []
        assert requests == [report.as_uri()]
        assert page.locator("img, script:not(body > :last-child)").count() == 0
        text = page.inner_text("body")
        assert [place for place in PLACES if markup(place) not in text] == []
        assert "\u202e" not in text
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        assert page.inner_text("#attention .title >> nth=0").startswith("Review 1 is open")
        assert page.text_content("#q1-trend text.event") == "#1"
        links = page.eval_on_selector_all("a", "links => links.map(link => link.hash)")
        assert links
        assert all(page.locator(link).count() == 1 for link in links)
