"""What people read: the summary of a run, the report, and the explanation of one number."""
