"""How much the tool takes. Each limit is far above real use; past it comes a quick refusal."""

MAX_CELL_BYTES = 10 * 2**20
MAX_UNPACKED_BYTES = 2**30  # of one gzip, zip, xlsx or Parquet file
MAX_JSON_DEPTH = 100
MAX_COLUMNS = 20_000  # a wide table has one for each rater
MAX_CELLS = 100_000_000  # rows × columns of one file, empty cells included
MAX_SHEET_CELLS = 30_000_000  # of a workbook's sheet, from A1 to its furthest cell
MAX_QUESTIONS = 1_000  # in one file
MAX_CLASSES = 5_000  # of one question that is not numeric
MAX_MARKS = 2_000  # spans or boxes in one answer
MAX_SLICE_VALUES = 50_000
MAX_RATERS_PER_CASE = 20_000
MAX_PAIRED_RATERS = 1_000  # a case with more is left out of the tables of pairs, and only those
MAX_DAYS_AHEAD = 1  # of --as-of and of a label's time, which allows for time zones
MAX_QUERY_MEMORY = "2GB"  # for one `query` or `derive`
MAX_QUERY_SECONDS = 300  # for the `query` of one file
