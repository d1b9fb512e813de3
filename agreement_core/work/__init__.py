"""What to do with the labels next, from the published results alone: consensus and the queue."""
