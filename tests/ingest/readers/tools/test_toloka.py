from tests.ingest.readers.samples import TOLOKA
from tests.ingest.readers.support import mapped, rows


def test_toloka():
    assert rows(mapped(TOLOKA, "pool.tsv"), "question", "rater", "role", "label") == [
        ("ok", "reference", "reference", "1"),
        ("ok", "w1", "independent", "1"),
        ("ok", "w2", "independent", "0"),
    ]


def test_without_task_ids_the_inputs_identify_the_task():
    def ids(*lines):
        return mapped("\n".join(lines).replace(",", "\t"), "a.tsv").labels["case_id"].to_list()

    header = "OUTPUT:ok,ASSIGNMENT:worker_id"
    first, again, other = ids(f"INPUT:a,INPUT:b,{header}", "x,y,1,w1", "x,y,0,w2", "y,x,0,w2")
    assert first == again != other
    assert ids(f"INPUT:b,INPUT:new,INPUT:a,{header}", "y\u00a0,, x,1,w3") == [first]
