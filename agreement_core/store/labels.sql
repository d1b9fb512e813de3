-- The records as the config reads them. Derived: they can be dropped and mapped again.
-- Columns that seldom vary name their compression, which spares DuckDB trying the others.

CREATE OR REPLACE TABLE labels (
    batch_id INTEGER NOT NULL USING COMPRESSION rle,
    file_id INTEGER NOT NULL USING COMPRESSION rle,  -- the first of the files that hold the record
    case_no INTEGER NOT NULL,
    question INTEGER NOT NULL USING COMPRESSION rle,
    case_version INTEGER NOT NULL USING COMPRESSION rle,
    rubric_version INTEGER NOT NULL USING COMPRESSION rle,
    rater INTEGER,
    role UTINYINT NOT NULL USING COMPRESSION rle,
    state UTINYINT NOT NULL USING COMPRESSION rle,
    label INTEGER,
    labelled_at TIMESTAMP,
    day DATE NOT NULL,  -- of labelled_at, else the as_of of first_run
    sample_weight DOUBLE USING COMPRESSION rle,
    copies INTEGER NOT NULL USING COMPRESSION rle,  -- files that hold the record
    -- The first and the last run that brought one of them.
    first_run INTEGER NOT NULL USING COMPRESSION rle,
    last_run INTEGER NOT NULL USING COMPRESSION rle
);

-- Work that a tool marks as rejected, and the labels that this takes out; see rejections.py.
CREATE OR REPLACE TABLE rejections AS FROM labels LIMIT 0;
CREATE OR REPLACE TABLE withdrawn_labels AS FROM labels LIMIT 0;

-- What a night needs to know of all the labels, so that it need not read them.
CREATE OR REPLACE TABLE label_spans (
    batch_id INTEGER NOT NULL,
    question INTEGER NOT NULL,
    rubric_version INTEGER NOT NULL,
    rater INTEGER,
    role UTINYINT NOT NULL,
    state UTINYINT NOT NULL,
    day DATE NOT NULL,
    labelled_at TIMESTAMP NOT NULL,  -- the earliest, as is first_run
    first_run INTEGER NOT NULL
);

-- Each distinct set of attribute values that a batch gives a case.
-- The attribute numbered N in `attributes` is a text column a_N, added when it is first seen.
-- Past a few hundred of those, a row lists the others that it has; see attributes.py.
CREATE OR REPLACE TABLE case_attributes (
    batch_id INTEGER NOT NULL,
    case_no INTEGER NOT NULL,
    case_version INTEGER,  -- NULL when they are true of every version
    day DATE,  -- NULL for a file under [[cases]]
    raters INTEGER[],  -- whose rows gave these values; -1 for a row that is no one rater's
    a_names VARCHAR[],
    a_values VARCHAR[],
    n_bytes BIGINT USING COMPRESSION rle,  -- its values' size, if they are long; see long_texts.py
    replaced VARCHAR,  -- the columns that a later delivery gave anew, as ' a_0 a_3 '
    replaced_on DATE  -- from which day on it did
);

CREATE OR REPLACE TABLE attributes (attribute INTEGER NOT NULL, name VARCHAR NOT NULL);
