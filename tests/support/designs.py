"""Factors for tests of experiments."""

PATCH = {
    "name": "patch",
    "vary": "within",
    "levels": {"tiny": {"patch_cells": 3}, "huge": {"patch_cells": 7}},
}
MASK = {"name": "mask", "vary": "between", "levels": {"blank": {"background": "none"}, "plain": {}}}
BARE = {"task": {"episodes": 1}, "check": []}


def factor(name, vary, order="mixed", /, **levels):
    return {"name": name, "vary": vary, "order": order, "levels": levels}


def rows(study, sql):
    with study.database.read() as tx:
        return tx.tuples(sql)
