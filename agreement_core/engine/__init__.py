"""The computation, as functions of frames: align labels, count them, and score the counts."""
