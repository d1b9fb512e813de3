"""The report in a real browser, with markup wherever a user can put text."""

import numpy as np
import polars as pl
import pytest

PLACES = ["project", "question", "rater", "model", "label", "slice", "id", "text", "note"]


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
    labels = {
        markup("rater"): truth,
        "other": truth ^ slips,
        markup("model"): truth ^ (case % 3 == 0),
    }
    rows = [cases.with_columns(rater=pl.lit(r), label=classes[x]) for r, x in labels.items()]
    roles = f"roles.model = ['{markup('model')}']"
    campaign.configure(top=f"project = '{markup('project')}'\nslices = ['team']\n{roles}")
    campaign.write("labels.csv", pl.concat(rows))
    campaign.run("--as-of", "2026-04-05")
    assert campaign.cli("reviews", "ack", 1, "--note", markup("note")).code == 0
    return campaign.store / "report.html"


def test_the_report_is_inert_and_self_contained(browser, report):
    requests, complaints = [], []
    # The page's own policy would block what bad escaping let in, and so hide it.
    page = browser.new_page(viewport={"width": 390, "height": 800}, bypass_csp=True)
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: complaints.append(what))
    page.goto(report.as_uri())

    assert complaints == []
    assert requests == [report.as_uri()]
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    text = page.inner_text("body")
    assert [place for place in PLACES if markup(place) not in text] == []
    assert "\u202e" not in text
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    # The policy runs the page's script and no other.
    guarded = browser.new_page()
    guarded.set_content(report.read_text("utf-8") + "<script>document.title = 'ran'</script>")
    assert guarded.get_by_role("searchbox").is_visible() and guarded.title() != "ran"
