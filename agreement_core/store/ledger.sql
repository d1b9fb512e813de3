-- The ledger. Names are numbers into `dictionary`, and cases are numbers into `case_ids`.

CREATE TABLE meta (key VARCHAR NOT NULL, value VARCHAR NOT NULL);

-- The steps in migrations.py that this ledger has had, or was made without needing.
CREATE TABLE migrations (name VARCHAR NOT NULL);

-- What was delivered. The records themselves are Parquet files in records/, one for each batch.

CREATE TABLE known_files (
    file_id INTEGER NOT NULL,
    path VARCHAR NOT NULL,
    sheet VARCHAR,
    sources VARCHAR NOT NULL,
    is_counted BOOLEAN NOT NULL,
    is_gone BOOLEAN NOT NULL,
    stamp VARCHAR,
    sha256 VARCHAR,
    refusal VARCHAR,
    good_sha256 VARCHAR,
    good_size BIGINT NOT NULL,
    ends_mid_line BOOLEAN NOT NULL,
    format VARCHAR NOT NULL,
    delivered_run INTEGER NOT NULL,
    content BLOB,
    n_rows BIGINT NOT NULL,
    misfit VARCHAR,
    reader_notes VARCHAR[] NOT NULL,
    notes VARCHAR[] NOT NULL,
    multilabel VARCHAR[] NOT NULL,
    sole_rater VARCHAR,
    former_paths VARCHAR[]
);

CREATE TABLE batches (
    batch_id INTEGER NOT NULL,
    name VARCHAR NOT NULL,
    format VARCHAR NOT NULL,
    size BIGINT NOT NULL,
    day_first BOOLEAN
);

CREATE TABLE holdings (
    file_id INTEGER NOT NULL,
    batch_id INTEGER NOT NULL,
    brought_run INTEGER NOT NULL,
    from_run INTEGER NOT NULL,
    to_run INTEGER,
    bits BLOB NOT NULL,
    sources VARCHAR NOT NULL,
    fault VARCHAR
);

-- The digest of each forgotten case's id, and of each forgotten file's path and content.
CREATE TABLE forgotten (kind VARCHAR NOT NULL, sha256 VARCHAR NOT NULL, content VARCHAR);

-- How ids were read when a case was forgotten: a source, as JSON. The digest is that of `forgotten`.
CREATE TABLE forgotten_under (sha256 VARCHAR NOT NULL, id_rule VARCHAR NOT NULL);

-- Labels that run_id brought again in an edited row; see restatements.py.
CREATE TABLE restatements (
    batch_id INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    former_batch INTEGER NOT NULL,
    first_run INTEGER NOT NULL,
    case_no INTEGER NOT NULL,
    question INTEGER NOT NULL,
    case_version INTEGER NOT NULL,
    rubric_version INTEGER NOT NULL,
    rater INTEGER,
    state UTINYINT NOT NULL,
    label INTEGER,
    labelled_at TIMESTAMP
);

CREATE TABLE dictionary (
    term INTEGER NOT NULL,
    kind VARCHAR NOT NULL,
    key VARCHAR NOT NULL,
    spelling VARCHAR NOT NULL
);

-- The bags of labels that cases were given, each as its sorted terms.
CREATE TABLE patterns (pattern INTEGER NOT NULL, labels INTEGER[] NOT NULL);

-- Numbered as they arrive, so that a night's cases lie together and scans skip the rest.
CREATE TABLE case_ids (case_no INTEGER NOT NULL, case_id VARCHAR NOT NULL);

CREATE TABLE label_history (
    case_no INTEGER NOT NULL,
    question INTEGER NOT NULL,
    label INTEGER,
    basis UTINYINT NOT NULL,
    from_run INTEGER NOT NULL,
    to_run INTEGER
);

-- What each stage's work on each subject was made from; see fingerprints.py.
CREATE TABLE fingerprints (
    stage VARCHAR NOT NULL,
    subject VARCHAR NOT NULL,
    config VARCHAR NOT NULL,
    inputs VARCHAR NOT NULL,
    code VARCHAR NOT NULL
);

-- Cases whose rows changed since they were last aligned.
CREATE TABLE touched (case_no INTEGER NOT NULL);

-- Each review as JSON, with what is needed to go on watching it. Nothing rebuilds these.
CREATE TABLE review_records (review_id INTEGER NOT NULL, record VARCHAR NOT NULL);

-- Every result table but those of cases has its original here.
CREATE SCHEMA published;
