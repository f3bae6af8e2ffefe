"""Models that do the task or predict what people do in it."""
