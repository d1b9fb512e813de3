"""Inter-rater agreement with its counts, its intervals and what was left out."""
