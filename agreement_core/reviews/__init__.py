"""Watches each slice, class and rater against its own past, and keeps the queue of reviews."""
