"""Which labels, raters and rubric versions are the same, also when the config changes its mind."""

import pytest

from agreement_core import limits

CLASSES = ["refund", "billing", "fraud"]
PAIRS = [(str(n), who, CLASSES[n % 3]) for n in range(30) for who in ("ann", "bo")]
LABELS = "SELECT case_id, label, basis FROM case_labels ORDER BY ALL"
WHOLE = "FROM summary WHERE slice_name = 'all' AND class IS NULL"


def question(campaign, settings):
    return campaign.configure(rest=f"[questions.label]\n{settings}")


def both(*pairs):
    return [(str(n), *row) for n, pair in enumerate(pairs) for row in zip(("007", "7"), pair)]  # noqa: B905


@pytest.mark.parametrize(
    ("before", "after", "pairs", "labels"),
    [
        ('scale = "interval"', "", [("1.1", "1.10"), ("2.0", "2.0")], [None, "2.0"]),
        ("", 'scale = "interval"', [("1.1", "1.10"), ("2.0", "2.0")], ["1.1", "2"]),
        ("", 'classes = ["Aa", "aa"]', [("Aa", "aa"), ("aa", "aa")], [None, "aa"]),
        ('classes = ["Aa", "aa"]', "", [("Aa", "aa"), ("aa", "aa")], ["aa", "aa"]),
    ],
)
@pytest.mark.thorough
def test_a_changed_config_gives_what_a_new_store_would(campaign, before, after, pairs, labels):
    campaign.write("a.csv", both(*pairs))
    question(campaign, before).run()
    first = campaign.sql("SELECT case_id, basis FROM case_label_history ORDER BY ALL")
    question(campaign, after).run()
    assert [label for _, label, _ in campaign.sql(LABELS)] == labels
    kept = "SELECT case_id, basis FROM case_label_history WHERE from_run = 1 ORDER BY ALL"
    assert campaign.sql(kept) == first
    assert campaign.sql("SELECT raters FROM latest_questions") == [(["007", "7"],)]


def test_members_of_sets_may_differ_only_in_case(campaign):
    campaign.write("a.csv", both(("A|b", "a|B"), ("a|A", "A|a")))
    question(campaign, 'scale = "multilabel"\nclasses = ["A", "a", "b"]').run()
    assert campaign.sql(LABELS) == [("0", None, "unresolved"), ("1", "A|a", "unanimous")]
    assert campaign.sql("SELECT n_all FROM summary WHERE class = 'A'") == [(1,)]


def test_a_rubric_version_has_its_own_classes_in_any_letter_case(campaign):
    rows = "1,ann,old,v1\n1,bo,old,V1\n2,ann,1.10,V2\n2,bo,1.10,v2\n3,ann,old,v2\n"
    campaign.write("a.csv", f"case_id,rater,label,rubric_version\n{rows}")
    question(campaign, 'classes = ["old"]\nrubrics.V2.classes = [1.1, 1.10]').run()
    classes = "SELECT lower(rubric_version), classes FROM latest_questions ORDER BY 1"
    assert campaign.sql(classes) == [("v1", ["old"]), ("v2", ["1.1", "1.10"])]
    assert campaign.sql(f"SELECT n_cases {WHOLE}") == [(1,), (1,)]
    assert campaign.sql("SELECT row_number FROM rejected_rows") == [(6,)]
    assert campaign.cli("explain", "--rubric", "V1").code == 0


@pytest.mark.thorough
def test_a_label_beside_an_edit_stays_one_label_under_new_names(campaign):
    campaign.configure(source='raters = ["ann", "bo"]')
    for bo, day in ("y", "01"), ("z", "02"), ("w", "03"):
        campaign.write("a.csv", f"case_id,ann,bo\n1,x,{bo}\n")
        campaign.run("--as-of", f"2026-03-{day}")
    before = campaign.coverage()
    rest = '[raters.anna]\naliases = ["ann"]\n[questions.label]\nrecode = { x = "q" }'
    campaign.configure(source='raters = ["ann", "bo"]', rest=rest).run("--as-of", "2026-03-04")
    assert campaign.coverage() == before and "n_duplicate" not in before
    assert campaign.cli("verify").code == 0


def test_a_stray_name_changes_neither_the_headline_nor_its_pair(campaign):
    campaign.write("a.csv", [*PAIRS, ("90", "an", "fraud"), ("90", "bo", "refund")])
    campaign.run()
    assert campaign.sql(f"SELECT metric, value, n_cases {WHOLE}") == [("cohen_kappa", 1, 30)]
    assert campaign.sql("SELECT value FROM trend WHERE class IS NULL") == [(1,)]
    assert "on 30 cases" in campaign.cli("explain").out
    assert campaign.cli("report").code == 0
    campaign.write("b.csv", [(str(n), "an", "fraud") for n in range(2)])
    campaign.run()
    assert campaign.sql(f"SELECT metric {WHOLE}") == [("krippendorff_alpha",)]


def test_only_a_dispute_is_unresolved_and_a_bad_reference_is_a_bad_row(campaign):
    rows = [("1", "ann", "x"), ("1", "bo", "y"), ("1", "lead", "z"), ("2", "ann", None)]
    campaign.write("a.csv", rows)
    question(campaign, 'classes = ["x", "y"]\n[roles]\nreference = ["lead"]').run()
    assert campaign.sql(LABELS) == [("1", None, "unresolved"), ("2", None, "unlabelled")]
    assert campaign.sql("SELECT row_number FROM rejected_rows") == [(4,)]


def test_a_case_with_two_weights_takes_neither(campaign):
    rows = "1,ann,x,1000\n1,bo,y,1\n2,ann,x,3.3333333\n2,bo,x,3.333333333\n3,ann,y,2\n3,bo,y,\n"
    campaign.write("a.csv", f"case_id,rater,label,sample_weight\n{rows}")
    campaign.run()
    assert campaign.sql(f"SELECT value, n_cases {WHOLE}") == [(1, 2)]


@pytest.mark.thorough
def test_renaming_a_class_drops_no_stored_label_in_silence(campaign):
    path = campaign.write("a.csv", [*PAIRS, ("90", "ann", "Chargeback")])
    question(campaign, f"classes = {[*CLASSES, 'chargeback']}").run()
    path.unlink()
    renamed = f"classes = {[*CLASSES, 'dispute']}\n"
    assert "former class 'chargeback'" in question(campaign, renamed).run(code=1).text
    question(campaign, renamed + 'recode = { chargeback = "dispute" }').run()
    assert campaign.sql(LABELS)[-1] == ("90", "dispute", "single")


@pytest.mark.thorough
def test_a_file_with_an_old_column_is_refused_only_until_it_is_archived(campaign):
    old = campaign.write("a.csv", "case_id,rater,intent\n1,ann,x\n1,bo,x\n")
    campaign.configure(source='columns = { label = "intent" }').run()
    campaign.write("b.csv", "case_id,rater,topic\n2,ann,y\n2,bo,y\n")
    campaign.configure(source='columns = { label = "topic" }').run(code=1)
    old.unlink()
    campaign.run()
    assert campaign.coverage()["n_compared"] == 2


@pytest.mark.parametrize(
    ("limit", "row"),
    [
        ("MAX_RATERS_PER_CASE", "9,r{},x,en"),
        ("MAX_SLICE_VALUES", "9{0},ann,x,place{0}"),
        ("MAX_CLASSES", "9{0},ann,L{0},en"),
    ],
)
@pytest.mark.thorough
def test_a_file_past_a_limit_is_refused_and_the_others_count(campaign, monkeypatch, limit, row):
    if limit != "MAX_CLASSES":
        monkeypatch.setattr(limits, limit, 5)
    header = "case_id,rater,label,locale\n"
    campaign.write("a.csv", header + "1,ann,x,en\n1,bo,x,en\n")
    campaign.write("b.csv", header + "\n".join(map(row.format, range(getattr(limits, limit) + 1))))
    assert "the limit is" in campaign.configure('slices = ["locale"]').run(code=1).text
    assert campaign.coverage()["n_cases"] == 1
