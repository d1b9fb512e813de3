"""Every result table whose original the ledger keeps."""

from agreement_core.schemas import diagnosis, judges, marks, numbers, raters, reviews, runs

TABLES = {
    table.name: table
    for table in (
        runs.RUNS,
        runs.FILES,
        runs.REJECTED_ROWS,
        runs.QUESTIONS,
        runs.NOTES,
        numbers.METRICS,
        numbers.CONFUSION,
        numbers.WORKINGS,
        numbers.COVERAGE,
        numbers.SUMMARY_HISTORY,
        numbers.TREND,
        marks.MARKS,
        *judges.JUDGE_TABLES,
        reviews.REVIEWS,
        reviews.REVIEW_EVENTS,
        reviews.REVIEW_SLICES,
        reviews.REVIEW_DAYS,
        reviews.REVIEW_CASES,
        raters.RATER_TREND,
        raters.RATER_GROUPS,
        *diagnosis.DIAGNOSIS,
    )
}
