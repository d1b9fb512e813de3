"""Small made-up exports of each labelling tool."""

import json
from pathlib import Path

EXPORTS = Path(__file__).parent / "exports"


def result(question, **value):
    return {"from_name": question, "to_name": "text", "value": value}


def annotation(user, *results, **flags):
    return {"completed_by": user, "result": results, "updated_at": "2026-03-01T10:00:00Z", **flags}


LABEL_STUDIO = json.dumps(
    [
        {
            "id": 1,
            "data": {"image": "/data/upload/3/0a1b2c3d-cat.png", "label": "hint"},
            "annotations": [
                annotation(1, result("tone", choices=["calm"]), ground_truth=True),
                annotation(
                    {"id": 2, "email": "two@example.org"},
                    result("tone", choices=["angry"]),
                    result("tone", choices=["calm"], start=0, end=4),
                    result("topic", taxonomy=[["Pay", "Refund"], ["Post"]]),
                    result("entity", labels=["Name"], start=0, end=4),
                ),
                annotation(3, result("tone", choices=["calm"]), was_cancelled=True),
            ],
            "predictions": [{"model_version": "v2", "result": [result("tone", choices=["calm"])]}],
            "drafts": [annotation(4, result("tone", choices=["calm"]))],
        },
        {"id": 2, "data": {"image": "dog.png"}, "annotations": [], "predictions": [17]},
    ]
)
LABEL_STUDIO_CSV = """id,question,label,stars,annotator,annotation_id,updated_at,lead_time
1,Why?,"{""choices"": [""b"", ""a""]}","[{""rating"": 4}]",1,10,2026-03-01T10:00:00Z,3.5
1,Why?,a,,2,11,2026-03-01T11:00:00Z,1.5
2,How?,,,,,,
"""
MTURK = """\
HITId,WorkerId,AssignmentStatus,SubmitTime,Input.url,Answer.tone,Answer.spam,Approve
H1,W1,Approved,Sun Jun 26 15:59:55 PDT 2022,a.html,calm,no
H1,W2,Rejected,Sun Jun 26 16:00:00 PDT 2022,a.html,angry,no
"""
TOLOKA = """\
INPUT:text\tOUTPUT:ok\tGOLDEN:ok\tASSIGNMENT:task_id\tASSIGNMENT:worker_id\tASSIGNMENT:status
hi\t1\t1\tt1\tw1\tAPPROVED
\t\t\t\t\t
hi\t0\t1\tt1\tw2\tSUBMITTED
hi\t0\t1\tt1\tw3\tREJECTED
"""


def prodigy(session, answer, **task):
    return {
        "_input_hash": 5,
        "_task_hash": session,
        "_session_id": session,
        "answer": answer,
    } | task
