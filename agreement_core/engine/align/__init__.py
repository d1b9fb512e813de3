"""Brings the labels of each case together, and decides which of each rater's labels counts."""
