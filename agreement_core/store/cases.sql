-- The labels, aligned. Derived. A run for an earlier day hides these behind temporary twins.

-- A unit is one question about one version of a case, under one rubric version.
CREATE OR REPLACE {temporary} TABLE units (
    unit BIGINT NOT NULL,
    case_no INTEGER NOT NULL,
    question INTEGER NOT NULL,
    rubric_version INTEGER NOT NULL,
    case_version INTEGER NOT NULL,
    day DATE NOT NULL,
    weight DOUBLE NOT NULL,
    cluster BIGINT,  -- a digest of its value of the config's `cluster`, if it has one
    weights_differ BOOLEAN NOT NULL,  -- its rows give two sample weights, so none of them counts
    is_control BOOLEAN NOT NULL,  -- it has a gold label, and so no patterns
    {slices}  -- slice_0, slice_1, …: its value of each slice, in the config's order
    pattern INTEGER,  -- of the first-pass labels; NULL without any
    disagrees BOOLEAN NOT NULL,  -- whether they differ
    n_labels INTEGER NOT NULL,
    n_missing INTEGER NOT NULL,
    n_abstained INTEGER NOT NULL,
    n_duplicate INTEGER NOT NULL,
    n_conflict INTEGER NOT NULL,
    n_revised INTEGER NOT NULL,
    n_outranked INTEGER NOT NULL,
    n_excluded INTEGER NOT NULL,
    current_pattern INTEGER,  -- these are NULL unless a label was revised or discussed
    current_n_labels INTEGER,
    current_n_missing INTEGER,
    current_n_abstained INTEGER,
    current_n_duplicate INTEGER,
    current_n_conflict INTEGER,
    current_n_revised INTEGER,
    current_n_outranked INTEGER,
    version_mismatch BOOLEAN NOT NULL,
    newest BOOLEAN NOT NULL,  -- the one unit that speaks for its case in case_labels
    label INTEGER,
    basis UTINYINT NOT NULL,
    n_votes INTEGER NOT NULL,
    n_for INTEGER NOT NULL,  -- the votes for its label
    score DOUBLE,  -- the mean of its votes, if they are grades or numbers
    run_id INTEGER NOT NULL  -- the run that last aligned it
);

-- Each rater's labels on a unit. The term CONFLICT stands where nothing orders two of them.
CREATE OR REPLACE {temporary} TABLE ratings (
    unit BIGINT NOT NULL,
    case_no INTEGER NOT NULL,
    rater INTEGER NOT NULL,
    role UTINYINT NOT NULL,
    first INTEGER,  -- NULL for one who only took part in a discussion
    day DATE,  -- of the first
    last INTEGER NOT NULL,
    is_reference BOOLEAN NOT NULL  -- the tool also made this label the reference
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
