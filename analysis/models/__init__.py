"""Models that do the task or predict what people do in it.

The calls are in `evaluation`. Nothing is imported here, so that `simulate` needs no pandas.
"""
