"""A troubled project's report in a real browser: on a desktop, on a phone and on paper."""

import datetime as dt
import re

import pytest

from tests.campaign import Campaign
from tests.present.report import troubled

SCREEN_HEIGHT = 800
WIDTHS = {"desktop": 1280, "phone": 375, "print": 688}  # the last is A4 within its margins
# Finds the text that is cut off by its own box, or that lies outside the page.
CUT_OFF = """all => all.filter(each => {
    const box = each.getBoundingClientRect();
    return each.scrollWidth > each.clientWidth + 1 && each.clientWidth > 0
        || box.right > document.documentElement.clientWidth + 1 || box.left < -1;
}).map(each => each.textContent)"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """It ran on its last day, when a review was dismissed, and again ten months later."""
    campaign = Campaign(tmp_path_factory.mktemp("troubled")).configure(troubled.CONFIG)
    campaign.write("labels.csv", troubled.labels())
    campaign.run("--as-of", troubled.LAST_DAY)
    ((floor,),) = campaign.sql("SELECT max(review_id) FROM reviews WHERE cause = 'below_floor'")
    note = ["--by", "Mira", "--note", "The floor was set too high."]
    assert campaign.cli("reviews", "dismiss", floor, *note).code == 0
    campaign.said = campaign.run("--as-of", troubled.LAST_DAY + dt.timedelta(days=305)).out
    return campaign


class Reader:
    """One open page. On a screen it follows links and unfolds lists, and on paper it cannot."""

    def __init__(self, browser, project, medium, **options):
        self.medium = medium
        size = {"width": WIDTHS[medium], "height": SCREEN_HEIGHT}
        self.page = browser.new_page(viewport=size, **options)
        self.page.emulate_media(media="print" if medium == "print" else "screen")
        self.page.set_default_timeout(20_000)
        self.complaints = []
        for event in ("console", "pageerror"):
            self.page.on(event, lambda what: self.complaints.append(what))
        self.page.goto((project.store / "report.html").as_uri())

    def part(self, anchor):
        part = self.page.locator(anchor)
        if self.medium != "print":
            self.page.evaluate("anchor => reveal(anchor)", anchor)
            part.evaluate("part => part.querySelectorAll('.more').forEach(more => more.click())")
        assert part.is_visible()
        return part

    def question(self, name, part=""):
        link = self.page.locator("#overview a", has_text=re.compile(f"^{name}$"))
        return self.part(link.get_attribute("href") + part)

    def findings(self, text):
        return self.part("#attention").locator(".findings > li", has_text=text)

    def evidence(self, text):
        return self.part(self.findings(text).locator("a.title").get_attribute("href"))


@pytest.fixture(scope="module", params=WIDTHS)
def reader(request, browser, project):
    reader = Reader(browser, project, request.param)
    yield reader
    assert reader.complaints == []
    reader.page.close()


def words(part):
    return " ".join(part.inner_text().split())


def shown(part, selector):
    query = "all => all.filter(each => each.checkVisibility()).map(each => each.innerText.trim())"
    return part.locator(selector).evaluate_all(query)


def test_the_first_screen_has_the_gate_the_index_and_the_worst_finding(reader, project):
    assert project.cli("gate").code == 1
    assert words(reader.page.locator("#gate")).startswith("The gate is closed")
    index = [] if reader.medium == "print" else ["nav", ".index"]
    for selector in ["#gate", *index, "#finding-1 .title"]:
        bottom = "part => part.getBoundingClientRect().bottom + scrollY"
        assert 0 < reader.page.locator(selector).evaluate(bottom) < SCREEN_HEIGHT, selector


def test_a_slices_review_leads_to_its_own_line_and_cases(reader):
    card = reader.evidence("locale = ja")
    heights = [
        float(point.split(",")[1])
        for point in card.locator("polyline.own").get_attribute("points").split()
    ]
    assert heights[0] < 20 and heights[-1] > 45  # from the top: over 0.8, and under 0.55
    assert card.locator(".chart").is_visible() and "locale = ja" in words(
        card.locator("figcaption")
    )
    cases = shown(card, ".cases > li")
    assert len(cases) >= 3
    for case in cases:
        day = dt.date.fromisoformat(re.search(r"\d{4}-\d\d-\d\d", case)[0])
        assert "locale = ja" in case and (day - troubled.FIRST_DAY).days >= troubled.FALL_BEGINS - 1
    assert "agreement reviews resolve" in words(card)
    assert "scattered" not in words(reader.question("intent", "-situations"))


def test_no_review_vanishes_and_a_closed_one_says_who_when_and_why(reader, project):
    reviews = project.sql("SELECT review_id, state FROM reviews ORDER BY 1")
    assert len(reviews) > 12
    titles = [*shown(reader.part("#evidence"), "h3"), *shown(reader.part("#closed"), "h3")]
    numbers = [int(found[1]) for title in titles if (found := re.match(r"Review (\d+)", title))]
    assert sorted(numbers) == [number for number, _ in reviews]
    ((when,),) = project.sql("SELECT changed_at FROM review_events WHERE state = 'dismissed'")
    told = f"Dismissed by Mira on {when:%Y-%m-%d %H:%M} UTC: The floor was set too high."
    assert told in words(reader.part("#closed"))


def test_the_worst_confusion_has_a_direction_and_cases(reader, project):
    ((n_cases,),) = project.sql(
        "SELECT n_cases FROM confused_pairs WHERE question = 'intent' AND rank = 1"
    )
    worst = reader.question("intent", "-confusions").locator(".confusions > li").first
    assert words(worst).startswith(f"returns taken for billing: {n_cases} cases")
    cases = shown(worst, ".cases > li")
    assert cases and all("returns by" in case and "billing by" in case for case in cases)


def test_a_swap_in_sets_is_counted_once_whatever_else_they_hold(reader):
    (only,) = shown(reader.question("tags", "-confusions"), ".confusions > li > p:first-child")
    assert only.startswith("lost taken for late: 125 cases")


def test_the_count_table_keeps_a_rare_weak_class(reader):
    table = reader.question("intent", "-counts")
    assert "of 21 labels" in words(table)
    assert any(name.endswith("rare") for name in shown(table, "tbody th"))


def test_a_judge_has_figures_by_slice_and_stays_among_forty_people(reader, project):
    kappas = dict(
        project.sql("""SELECT slice_value, value FROM latest_judge_scores
            WHERE against = 'humans' AND slice_name = 'locale'""")
    )
    card = reader.evidence("grader")
    rows = {" ".join(row.split()[:3]): row for row in shown(card, ".rows tbody tr")}
    assert all(f"{kappa:.2f}" in rows[f"locale = {name}"] for name, kappa in kappas.items())
    assert shown(card, ".marked th") == [f"locale = {troubled.ARABIC}"]
    names = shown(reader.question("intent", "-reference"), "tbody th")
    assert names[0] == "grader" and sorted(names[1:]) == troubled.PEOPLE


def test_every_slice_and_rater_is_listed(reader):
    names = shown(reader.question("intent", "-slices"), "tbody th")
    assert {f"product{number}" for number in range(200)} <= set(names)
    raters = shown(reader.question("intent", "-raters"), "tbody th > :first-child")
    assert sorted(raters) == troubled.PEOPLE


def test_one_bad_rater_is_one_finding_and_hides_no_question(reader):
    finding = reader.findings("spammer")
    assert finding.count() == 1
    assert all(name in words(finding) for name in troubled.CHECKS)
    listed = shown(reader.part("#overview"), "tbody th > a")
    assert sorted(listed) == sorted([*troubled.CHECKS, "intent", "tags", "score", "wordy"])


def test_nothing_is_cut_off_or_off_the_page(reader):
    main = reader.part("main") if reader.medium == "print" else reader.page.locator("main")
    if reader.medium != "print":
        main.evaluate("main => main.querySelectorAll('.more').forEach(more => more.click())")
    assert main.locator(".verdict").is_visible()
    # A phone scrolls a count table within its own frame.
    cells = ".rows th, .rows td:not(.plot)" + ", .heat th, .heat td" * (reader.medium != "phone")
    assert main.locator(f"{cells}, p, .vote, .command").evaluate_all(CUT_OFF) == []
    width = reader.page.evaluate("document.documentElement.scrollWidth")
    assert width == WIDTHS[reader.medium]


def test_long_labels_stay_apart_and_texts_are_whole(reader):
    names = shown(reader.question("wordy", "-classes"), "tbody th")
    assert len(set(names)) == 4 and set(troubled.LONG_LABELS[:2]) < set(names)
    table = reader.question("wordy", "-counts")
    assert shown(table, "thead th") == ["1", "2", "3", "4", "Total"]
    assert {name[2:] for name in shown(table, "tbody th")} == set(names)

    text = reader.question("intent", "-confusions").locator("blockquote").first
    assert words(text) == troubled.text_of(words(text).split()[1])
    assert text.evaluate("text => text.scrollHeight <= text.clientHeight + 1")


def test_a_figure_stays_right_of_a_right_to_left_name(reader):
    sentence = reader.evidence("grader").locator("p", has_text=f"'{troubled.ARABIC}': ")
    before_and_after = """(part, name) => {
        const nodes = document.createTreeWalker(part, NodeFilter.SHOW_TEXT), range = new Range();
        const box = (node, at) => {
            range.setStart(node, at), range.setEnd(node, at + 1);
            return range.getBoundingClientRect();
        };
        let named;
        while (nodes.nextNode()) {
            const node = nodes.currentNode, at = node.data.indexOf(name);
            if (at >= 0) named = box(node, at);
            const digit = node.data.slice(at + 1).search(/\\d/);
            if (named && digit >= 0) return [named, box(node, at + 1 + digit)];
        }
    }"""
    name, figure = sentence.evaluate(before_and_after, troubled.ARABIC)
    assert figure["left"] > name["left"] or figure["top"] > name["bottom"] - 5


def test_old_labels_are_said_to_be_old_and_the_last_week_stands_beside_all_time(reader, project):
    stale = words(reader.findings("newest label"))
    assert "The newest label is 10 months old" in stale and str(troubled.LAST_DAY) in stale
    whole = "question = 'intent' AND slice_value = 'ja' AND class IS NULL"
    ((ever,),) = project.sql(f"SELECT value FROM summary WHERE {whole}")
    ((lately,),) = project.sql(f"SELECT arg_max(value, period_start) FROM trend WHERE {whole}")
    row = reader.question("intent", "-slices").locator("tr", has_text=re.compile("^ja"))
    assert shown(row, "td b") == [f"{ever:.2f}", f"{lately:.2f}"]
    assert row.locator(".lower").count() == 1


def test_continuous_scores_have_gaps_and_neither_disputes_nor_raw_agreement(reader):
    said = words(reader.question("score"))
    assert "Median gap" in said and "Widest gaps" in said
    assert not re.search(r"disputed|unresolved|9\d\.\d%", said, re.IGNORECASE)
    assert "score" not in words(reader.findings("unresolved"))


def test_the_terminal_lists_the_same_findings_in_the_same_order(browser, project):
    reader = Reader(browser, project, "desktop", java_script_enabled=False)
    titles = reader.page.locator(".findings .title").all_inner_texts()
    listed = re.findall(r"^  \d+\. (.*)", project.said, re.MULTILINE)
    assert project.said.startswith("The gate is closed") and len(listed) >= 10
    assert all(line.startswith(title) for line, title in zip(listed, titles, strict=False))
    # Without scripts nothing is folded, and no control is shown that would not work.
    page = reader.page
    assert page.locator("tbody tr:visible").count() == page.locator("tbody tr").count() > 600
    assert page.locator("button, input:visible").count() == 0


def test_search_filter_sort_and_links(browser, project):
    reader = Reader(browser, project, "desktop")
    page, main = reader.page, reader.page.locator("main")
    links = "all => all.map(link => link.hash).filter(hash => !document.querySelector(hash))"
    assert page.locator("a").evaluate_all(links) == []
    assert "product199" not in words(main)

    page.get_by_role("searchbox").fill("intent product190")
    assert {name.split()[-1] for name in shown(main, ".rows tbody th")} == {"product190"}
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Weak only").check()
    assert shown(main, ".rows tbody tr") == shown(main, ".rows .marked") != []
    page.emulate_media(media="print")
    assert "product199" in words(main)
    page.emulate_media(media="screen")

    reader.findings("grader").locator("a.title").click()
    page.get_by_label("Weak only").uncheck()
    raters = reader.question("intent", "-raters")
    for is_descending in (False, True):
        raters.get_by_role("button", name=re.compile("^Labels")).click()
        counts = [int(n) for n in shown(raters, "tbody td:nth-child(2)")]
        assert len(counts) == 40 and counts == sorted(counts, reverse=is_descending)
    assert reader.complaints == []
