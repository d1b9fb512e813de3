-- The labels, aligned. Derived. A run for an earlier day hides these behind temporary twins.
-- Columns that seldom vary name their compression, which spares DuckDB trying the others.

-- A unit is one question about one version of a case, under one rubric version.
CREATE OR REPLACE {temporary} TABLE units (
    unit BIGINT NOT NULL,
    case_no INTEGER NOT NULL,
    question INTEGER NOT NULL,
    rubric_version INTEGER NOT NULL USING COMPRESSION rle,
    case_version INTEGER NOT NULL USING COMPRESSION rle,
    day DATE NOT NULL,
    weight DOUBLE NOT NULL USING COMPRESSION rle,
    -- A digest of its value of the config's `cluster`, if it has one.
    cluster BIGINT USING COMPRESSION rle,
    -- Its rows give two sample weights, so none of them counts.
    weights_differ BOOLEAN NOT NULL USING COMPRESSION rle,
    is_control BOOLEAN NOT NULL USING COMPRESSION rle,  -- it has a gold label, and so no patterns
    {slices}  -- slice_0, slice_1, …: its value of each slice, in the config's order
    pattern INTEGER,  -- of the first-pass labels; NULL without any
    disagrees BOOLEAN NOT NULL,  -- whether they differ
    n_labels INTEGER NOT NULL,
    n_missing INTEGER NOT NULL,
    n_abstained INTEGER NOT NULL USING COMPRESSION rle,
    n_duplicate INTEGER NOT NULL USING COMPRESSION rle,
    n_conflict INTEGER NOT NULL USING COMPRESSION rle,
    n_revised INTEGER NOT NULL USING COMPRESSION rle,
    n_outranked INTEGER NOT NULL USING COMPRESSION rle,
    n_excluded INTEGER NOT NULL USING COMPRESSION rle,
    -- These are NULL unless a label was revised or discussed.
    current_pattern INTEGER USING COMPRESSION rle,
    current_n_labels INTEGER USING COMPRESSION rle,
    current_n_missing INTEGER USING COMPRESSION rle,
    current_n_abstained INTEGER USING COMPRESSION rle,
    current_n_duplicate INTEGER USING COMPRESSION rle,
    current_n_conflict INTEGER USING COMPRESSION rle,
    current_n_revised INTEGER USING COMPRESSION rle,
    current_n_outranked INTEGER USING COMPRESSION rle,
    version_mismatch BOOLEAN NOT NULL USING COMPRESSION rle,
    -- The one unit that speaks for its case in case_labels.
    newest BOOLEAN NOT NULL USING COMPRESSION rle,
    label INTEGER,
    basis UTINYINT NOT NULL,
    n_votes INTEGER NOT NULL,
    n_for INTEGER NOT NULL,  -- the votes for its label
    score DOUBLE,  -- the mean of its votes, if they are grades or numbers
    run_id INTEGER NOT NULL USING COMPRESSION rle  -- the run that last aligned it
);

-- Each rater's labels on a unit. The term CONFLICT stands where nothing orders two of them.
CREATE OR REPLACE {temporary} TABLE ratings (
    unit BIGINT NOT NULL,
    case_no INTEGER NOT NULL,
    rater INTEGER NOT NULL,
    role UTINYINT NOT NULL USING COMPRESSION rle,
    first INTEGER,  -- NULL for one who only took part in a discussion
    day DATE,  -- of the first
    last INTEGER NOT NULL,
    -- The tool also made this label the reference.
    is_reference BOOLEAN NOT NULL USING COMPRESSION rle
);

-- Each distinct label of a model on a unit and day. A day of only blanks has one row with none.
CREATE OR REPLACE {temporary} TABLE calls (
    unit BIGINT NOT NULL,
    case_no INTEGER NOT NULL,
    model INTEGER NOT NULL,
    day DATE NOT NULL,
    label INTEGER,
    k INTEGER NOT NULL,  -- the calls that gave it
    calls INTEGER,  -- the pattern of all that day's labels
    next_day DATE,  -- on which the model was called again; NULL for its latest calls
    agrees BOOLEAN  -- for spans and boxes, whether the marks agree with those of the unit's label
);

-- The distinct labels of each rater whose work on a unit is not one plain row; see statuses.py.
CREATE OR REPLACE {temporary} TABLE label_statuses (
    case_no INTEGER NOT NULL,
    question INTEGER NOT NULL,
    rubric_version INTEGER NOT NULL,
    case_version INTEGER NOT NULL,
    rater INTEGER NOT NULL,
    role UTINYINT NOT NULL,
    label INTEGER,
    labelled_at TIMESTAMP,
    day DATE NOT NULL,
    file_id INTEGER NOT NULL,
    status UTINYINT,  -- NULL for a row that was set aside, and is not published
    is_vote BOOLEAN NOT NULL,
    withheld_by UTINYINT
);

-- The group of each rater who has one, on each unit on which they have a row.
CREATE OR REPLACE {temporary} TABLE memberships (
    unit BIGINT NOT NULL,
    case_no INTEGER NOT NULL,
    question INTEGER NOT NULL,
    rubric_version INTEGER NOT NULL,
    case_version INTEGER NOT NULL,
    rater INTEGER NOT NULL,
    rater_group INTEGER NOT NULL,
    pattern INTEGER  -- of the group's first-pass labels; NULL without any, and on a control case
);

-- At most one row: the AlignmentState under which the units were aligned, as JSON.
CREATE OR REPLACE {temporary} TABLE alignment (state VARCHAR NOT NULL);
