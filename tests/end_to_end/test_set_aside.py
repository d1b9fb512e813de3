"""Labels that other rows show to be wrong are left out, and an upgrade rewrites no history."""

import duckdb
import pytest

from agreement_core.model.codes import Basis

CLASSES = ["refund", "billing", "fraud"]
PAIRS = [(str(n), who, CLASSES[n % 3]) for n in range(30) for who in ("ann", "bo")]


def notes(campaign):
    return " ".join(note for (note,) in campaign.sql("SELECT note FROM latest_notes"))


@pytest.mark.thorough
def test_a_mistyped_reference_is_left_out_until_a_rater_chooses_it(campaign):
    campaign.configure(rest='[roles]\nreference = ["lead"]')
    campaign.write("a.csv", [*PAIRS, ("0", "lead", "refnud"), ("1", "lead", "escalate")])
    campaign.run()
    labels = "SELECT label, basis FROM case_labels WHERE case_id IN ('0', '1') ORDER BY case_id"
    assert campaign.sql(labels) == [("refund", "unanimous"), ("escalate", "reference")]
    assert "'refnud' in 1 row is left out" in notes(campaign)
    campaign.write("b.csv", [("99", "ann", "refnud")])
    campaign.run()
    assert campaign.sql(labels)[0] == ("refnud", "reference")


@pytest.mark.thorough
def test_one_list_is_missing_and_many_make_the_question_multilabel(campaign):
    campaign.write("a.csv", PAIRS)
    campaign.write("b.csv", [("90", "ann", '["refund", "fraud"]')])
    campaign.run()
    assert campaign.sql("SELECT scale FROM latest_questions") == [("nominal",)]
    assert campaign.coverage()["n_missing"] == 1 and "'fraud|refund'" in notes(campaign)
    campaign.write("c.csv", [(f"9{n}", "bo", '["refund", "fraud"]') for n in range(3)])
    campaign.run()
    assert campaign.sql("SELECT basis FROM case_labels WHERE case_id = '90'") == [("unanimous",)]
    assert campaign.sql("SELECT scale FROM latest_questions") == [("multilabel",)]


@pytest.mark.thorough
def test_two_weights_in_two_files_are_bad_rows_until_one_is_corrected(campaign):
    header = "case_id,rater,label,sample_weight\n"
    campaign.write("a.csv", header + "1,ann,x,2\n2,ann,y,2\n")
    campaign.write("b.csv", header + "2,bo,y,9\n1,bo,x,2\n")
    assert "two different values of sample_weight" in campaign.cli("check").text
    campaign.run()
    bad = "SELECT path, row_number FROM rejected_rows ORDER BY ALL"
    assert campaign.sql(bad) == [("a.csv", 3), ("b.csv", 2)]
    campaign.write("b.csv", header + "2,bo,y,2\n1,bo,x,2\n")
    campaign.run()
    assert campaign.sql(bad) == [] and campaign.coverage()["n_compared"] == 2


@pytest.mark.thorough
def test_a_new_basis_waits_for_the_first_run_after_an_upgrade(campaign):
    campaign.write("a.csv", [*PAIRS, ("90", "ann", None)])
    campaign.run()
    with duckdb.connect(campaign.store / "ledger.duckdb") as db:  # as format 1 left it
        db.execute(f"""
            UPDATE label_history SET basis = {Basis.UNRESOLVED.value} WHERE label IS NULL;
            DELETE FROM meta WHERE key = 'schema'
        """)
    assert campaign.cli("forget", "--case", "3").code == 0
    history = "SELECT basis, from_run, to_run FROM case_label_history WHERE case_id = '90'"
    history += " ORDER BY 2"
    assert campaign.sql(history) == [("unresolved", 1, None)]
    campaign.run()
    assert campaign.sql(history) == [("unresolved", 1, 2), ("unlabelled", 2, None)]


@pytest.mark.parametrize(("split", "sound"), [("1.10", "1.1"), ("aa", "Aa")])
def test_a_floor_tells_alike_classes_apart(campaign, split, sound):
    pairs = [(sound, sound), (split, "other"), ("other", split)] * 30
    rows = [(str(n), *row) for n, pair in enumerate(pairs) for row in zip("ab", pair, strict=True)]
    campaign.write("a.csv", rows)
    floors = ", ".join(f'{{ class = "{name}", at_least = 0.6 }}' for name in (split, sound))
    classes = f"[questions.label]\nclasses = {[sound, split, 'other']}"
    campaign.configure(rest=f"{classes}\n[reviews]\nfloors = [{floors}]").run()
    assert campaign.sql("SELECT class FROM reviews") == [(split,)]
