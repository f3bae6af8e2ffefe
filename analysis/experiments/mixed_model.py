"""A linear mixed model with two crossed groupings, fitted by REML, with Satterthwaite's degrees of freedom.

The fit follows the average-information algorithm on Henderson's mixed-model equations. The degrees of freedom
use that information too, where R's lmerTest takes the observed one, so they differ a little in small samples.
No Python library would do: statsmodels 0.15 lacks these degrees of freedom and is slow, and pymer4 needs R.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy  # it loads linalg and optimize on first use, which spares every study without factors
from scipy import sparse

from attention_mnist.analysis.measures.bootstrap import Indices
from attention_mnist.analysis.measures.maps import Floats

MOST_EFFECTS = 6000  # of the smaller grouping: time grows with their cube, and memory with their square
# The least that a variance may be, as a share of the whole, so that the equations stay solvable.
_LEAST, _LEAST_RESIDUAL = 1e-7, 1e-4
_CLOSE_ENOUGH = 1e-3  # in deviance
_MOST_STEPS = 50
_ROWS_AT_ONCE = 1000


class TooLarge(ValueError):
    pass


class Grouping(NamedTuple):
    """Units, such as participants, that each have a few independent random effects."""

    unit: Indices  # of each trial, from 0
    loads: Floats  # trial × effect: how much of each of its unit's effects a trial gets
    variances: np.ndarray  # unit × effect: the name of the variance that each effect is drawn with


class Difference(NamedTuple):
    value: float
    error: float  # standard
    freedom: float  # degrees of


class MixedModel:
    """Values are their cell's mean, plus their units' random effects, plus a residual.

    Variances are arrays in the order of `names`, which ends with the residual's.
    """

    def __init__(self, cell: Indices, groupings: Sequence[Grouping]) -> None:
        # The larger grouping's equations are a small block for each unit, and are solved first.
        larger, *smaller = sorted(groupings, key=lambda each: -each.variances.size)
        if sum(each.variances.size for each in smaller) > MOST_EFFECTS:
            raise TooLarge
        names, self.variance_of = np.unique(
            np.concatenate([each.variances.ravel() for each in (larger, *smaller)]), return_inverse=True
        )
        self.names: list[str] = [*names.tolist(), "residual"]
        self.trials, self.cells = len(cell), int(cell.max()) + 1
        cells = Grouping(cell, np.ones((self.trials, 1)), np.empty((self.cells, 1)))
        first = _columns(larger)
        rest = sparse.hstack([_columns(each) for each in (*smaller, cells)], format="csr")
        self.columns = sparse.hstack([first, rest], format="csr")
        self.rows = self.columns.T.tocsr()
        self.cross, self.inner = first.T.tocsr() @ rest, (rest.T @ rest).tocoo()
        self.cross_back = self.cross.T.tocsr()
        units, effects = larger.variances.shape
        self.blocks = np.zeros((units, effects, effects))
        np.add.at(self.blocks, larger.unit, larger.loads[:, :, None] * larger.loads[:, None, :])

    def fit(self, values: Floats) -> "Fit":
        """The values must vary within some cell."""
        whole = float(values.var())
        least = whole * np.array([*[_LEAST] * (len(self.names) - 1), _LEAST_RESIDUAL])
        best = Fit(self, values, whole * np.array([*[0.1] * (len(self.names) - 1), 0.6]))
        for _ in range(_MOST_STEPS):
            step = best.next_variances(least) - best.variances
            if best.slope @ step < _CLOSE_ENOUGH:
                break
            shorter = (Fit(self, values, best.variances + step / 2**halved) for halved in range(12))
            if (better := next((each for each in shorter if each.deviance < best.deviance), None)) is None:
                break
            best = better
        return best

    def draw(self, variances: Floats, rng: np.random.Generator) -> Floats:
        """Values with these variances, around means of 0."""
        effects = np.append(rng.normal(0, np.sqrt(variances[self.variance_of])), np.zeros(self.cells))
        return np.asarray(self.columns @ effects + rng.normal(0, np.sqrt(variances[-1]), self.trials))

    def by_variance(self, of_effects: Floats) -> Floats:
        """Adds up a number for each random effect."""
        return np.bincount(self.variance_of, of_effects[: len(self.variance_of)]).astype(np.float64)


class Fit:
    """The model's equations, solved under given variances."""

    def __init__(self, model: MixedModel, values: Floats, variances: Floats) -> None:
        self.model, self.values, self.variances = model, values - values.mean(), variances
        self._penalty = variances[-1] / variances[model.variance_of]
        units, effects, _ = model.blocks.shape
        self._split = units * effects
        blocks = model.blocks + self._penalty[: self._split].reshape(units, effects, 1) * np.eye(effects)
        self._first = sparse.bsr_array(
            (np.linalg.inv(blocks), np.arange(units), np.arange(units + 1)), shape=(self._split,) * 2
        ).tocsr()
        self._carried = self._first @ model.cross
        rest = -(model.cross_back @ self._carried).toarray()
        rest[model.inner.row, model.inner.col] += model.inner.data
        rest[np.diag_indices(len(rest) - model.cells)] += self._penalty[self._split :]
        self._root = scipy.linalg.cholesky(rest.T, lower=True, overwrite_a=True, check_finite=False)
        self._left = self._unexplained(self.values)
        self.deviance = float(
            (model.trials - model.cells) * np.log(variances[-1])
            - np.log(self._penalty).sum()
            + np.linalg.slogdet(blocks).logabsdet.sum()
            + 2 * np.log(self._root.diagonal()).sum()
            + self.values @ self._left
        )

    def difference(self, weights: Floats, information: Floats | None = None) -> Difference:
        """A sum of the cells' means, with weights that add up to 0."""
        model = self.model
        of_trials = model.columns @ self._solve(np.append(np.zeros(len(self._penalty)), weights))
        shares = np.append(model.by_variance((model.rows @ of_trials) ** 2), of_trials @ of_trials)
        variance = shares @ self.variances
        # As in lmerTest, a variance that was fitted as 0 adds no doubt.
        free = self.variances > 10 * _LEAST * self.variances.sum()
        known = (self.information if information is None else information)[np.ix_(free, free)]
        scale = np.sqrt(known.diagonal()) + np.finfo(float).tiny ** 0.25
        scaled = shares[free] / scale
        doubt = scaled @ scipy.linalg.pinvh(known / np.outer(scale, scale), rtol=1e-9) @ scaled
        freedom = np.clip(2 * variance**2 / doubt, 1, max(model.trials - model.cells, 1))
        return Difference(float(of_trials @ self.values), float(np.sqrt(variance)), float(freedom))

    @cached_property
    def information(self) -> Floats:
        """How sharply the likelihood fixes the variances."""
        return self.information_from(self.values)

    def information_from(self, values: Floats) -> Floats:
        model, left = self.model, self._unexplained(values)
        random = np.arange(len(model.variance_of))
        apart = np.zeros((model.columns.shape[1], len(model.names) - 1))
        apart[random, model.variance_of] = (model.rows @ left)[random]
        changes = np.column_stack([model.columns @ apart, left])
        return np.asarray(changes.T @ self._unexplained(changes) / 2)

    @cached_property
    def slope(self) -> Floats:
        """Of the log-likelihood, along each variance."""
        model, residual = self.model, self.variances[-1]
        traces = model.by_variance(self._penalty * (1 - self._penalty * self._inverse_diagonal())) / residual
        traces = np.append(traces, (model.trials - model.cells - traces @ self.variances[:-1]) / residual)
        squares = np.append(model.by_variance((model.rows @ self._left) ** 2), self._left @ self._left)
        return np.asarray((squares - traces) / 2)

    def next_variances(self, least: Floats) -> Floats:
        """Newton's step, kept above `least`."""
        # A little is added, for variances that the data cannot tell apart.
        steadied = self.information * (1 + 1e-6 * np.eye(len(least))) + np.eye(len(least)) * (
            1e-3 / self.variances.sum() ** 2
        )
        root = scipy.linalg.cholesky(steadied)
        aim = scipy.linalg.solve_triangular(root, self.slope, trans="T") + root @ (self.variances - least)
        return np.asarray(least + scipy.optimize.nnls(root, aim)[0])

    def _solve(self, sums: Floats) -> Floats:
        first = self._first @ sums[: self._split]
        remaining = sums[self._split :] - self.model.cross_back @ first
        rest = scipy.linalg.cho_solve((self._root, True), remaining, check_finite=False)
        return np.concatenate([first - self._carried @ rest, rest])

    def _unexplained(self, values: Floats) -> Floats:
        """What the fitted means and effects leave, over the residual variance."""
        fitted = self.model.columns @ self._solve(self.model.rows @ values)
        return np.asarray((values - fitted) / self.variances[-1])

    def _inverse_diagonal(self) -> Floats:
        """Of the equations' matrix, for the random effects."""
        half = scipy.linalg.lapack.dtrtri(self._root, lower=True)[0].T
        first = self._first.diagonal()
        for start in range(0, self._split, _ROWS_AT_ONCE):
            some = self._carried[start : start + _ROWS_AT_ONCE] @ half
            first[start : start + _ROWS_AT_ONCE] += np.einsum("ij,ij->i", some, some)
        return np.append(first, np.einsum("ij,ij->i", half, half)[: -self.model.cells])


def _columns(grouping: Grouping) -> sparse.csr_array:
    """Trial × effect, with each unit's effects side by side."""
    trials, effects = grouping.loads.shape
    column = grouping.unit[:, None] * effects + np.arange(effects)
    return sparse.csr_array(
        (grouping.loads.ravel(), column.ravel(), np.arange(trials + 1) * effects),
        shape=(trials, grouping.variances.size),
    )
