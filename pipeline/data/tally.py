"""Exact group-by: from rows to a tally, and from many tallies to one."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dominosweep.pipeline.contract import Column, Figure, Row, Tally
from dominosweep.pipeline.data.columns import Arrays, allocate, length

_PENDING_GROUPS = 1 << 13
_WORTH_A_KERNEL = 1 << 15  # Rows.


def tally_columns(tally: Tally, columns: Sequence[Column]) -> tuple[Column, ...]:
    """The columns of the tally table. A sum may pass 64 bits, so it is a bignum."""
    by_name = {column.name: column for column in columns}
    return (
        *(by_name[name] for name in tally.by),
        Column("count", "int64", "how many rows are in the group"),
        *(
            Column(name, "bignum" if op == "sum" else by_name[of].type, f"the group's {op} {of}")
            for name, op, of in tally.aggregates
        ),
    )


class Accumulator:
    """A tally under construction. Its memory follows the number of groups, not of rows."""

    def __init__(self, tally: Tally, columns: Sequence[Column]) -> None:
        self._tally = tally
        self.columns = tally_columns(tally, columns)
        self._pending: list[Arrays] = []
        self._size = 0
        self._limit = _PENDING_GROUPS

    def add_rows(self, rows: Arrays) -> None:
        """Count a batch of rows."""
        # Loading Numba would take as long as millions of rows, but the job may have done that.
        is_long = length(rows) >= _WORTH_A_KERNEL and "numba" in sys.modules
        if is_long and (groups := self._compiled_groups(rows)) is not None:
            self.add_groups(groups)
        elif length(rows):
            singles = {name: rows[name] for name in self._tally.by}
            singles["count"] = np.ones(length(rows), np.int64)
            singles |= {name: rows[of] for name, _, of in self._tally.aggregates}
            self.add_groups(self._merge(singles))

    def _compiled_groups(self, rows: Arrays) -> Arrays | None:
        """The batch's groups in any order, or None if its keys do not suit the kernels."""
        from dominosweep.pipeline.data import tally_kernels

        tally = self._tally
        found = tally_kernels.group_rows([rows[name] for name in tally.by], length(rows))
        if found is None:
            return None
        ids, first, counts = found
        groups = {name: rows[name][first] for name in tally.by} | {"count": counts}
        for column in {of for _, _, of in tally.aggregates}:
            values = rows[column]
            sample = values[first]
            if column in tally.by and _sums_fit(sample, len(values)):
                folded = {"sum": sample.astype(np.int64) * counts, "least": sample}
            elif values.dtype.kind in "biu" and _sums_fit(values, len(values)):
                out = np.outer(sample.astype(np.int64), (0, 1, 1))
                tally_kernels.fold(values.astype(np.int64, copy=False), ids, out)
                least, greatest = out[:, 1:].T.astype(values.dtype)
                folded = {"sum": out[:, 0], "least": least, "greatest": greatest}
            else:
                folded = {
                    op: _aggregate(op, values, ids, first)
                    for _, op, of in tally.aggregates
                    if of == column
                }
            folded.setdefault("greatest", sample)
            groups |= {name: folded[op] for name, op, of in tally.aggregates if of == column}
        return groups

    def add_groups(self, groups: Arrays) -> None:
        """Add groups from another tally."""
        if length(groups):
            self._pending.append({name: values.copy() for name, values in groups.items()})
            self._size += length(groups)
        if self._size > self._limit:
            self._pending = [self.result()]
            self._size = length(self._pending[0])
            self._limit = max(_PENDING_GROUPS, 2 * self._size)

    def result(self) -> Arrays:
        """One row for each group, in ascending order of the keys."""
        if not self._pending:
            return allocate(self.columns, 0)
        return self._merge(
            {
                column.name: np.concatenate([groups[column.name] for groups in self._pending])
                for column in self.columns
            }
        )

    def _merge(self, groups: Arrays) -> Arrays:
        ids, size = _group_ids([groups[name] for name in self._tally.by], length(groups))
        member = np.empty(size, np.intp)
        member[ids] = np.arange(len(ids))
        merged = {name: groups[name][member] for name in self._tally.by}
        merged["count"] = _sums(groups["count"], ids, size).astype(np.int64)
        for name, op, _ in self._tally.aggregates:
            merged[name] = _aggregate(op, groups[name], ids, member)
        return merged


def _aggregate(
    op: str, values: NDArray[Any], ids: NDArray[Any], member: NDArray[Any]
) -> NDArray[Any]:
    """The sum, least or greatest value of each group. `member` has one row of each."""
    if op == "sum":
        return _sums(values, ids, len(member))
    extremes = values[member]
    # fmin and fmax pass over NaN, which is how a float says that it has no value.
    (np.fmin if op == "least" else np.fmax).at(extremes, ids, values)
    return extremes


def _sums_fit(values: NDArray[Any], terms: int) -> bool:
    """Whether int64 holds any sum of so many of these values."""
    return max(int(values.max()), -int(values.min())) * terms < 1 << 63


def _sums(values: NDArray[Any], ids: NDArray[Any], size: int) -> NDArray[Any]:
    """Sums by group: in int64 where no sum can overflow it, and otherwise in Python integers."""
    kind = np.int64 if _sums_fit(values, len(values)) else object
    sums = np.zeros(size, kind)
    np.add.at(sums, ids, values.astype(kind, copy=False))
    return sums


def _is_dense(span: int, rows: int) -> bool:
    """Whether keys below `span` should index an array rather than be sorted."""
    return span <= 4 * rows + 4096


def _group_ids(keys: Sequence[NDArray[Any]], rows: int) -> tuple[NDArray[np.intp], int]:
    """Number the distinct keys from 0 in ascending order; also return how many there are."""
    ids, span = np.zeros(rows, np.intp), 1
    for values in keys:
        codes, width = _codes(values)
        if not _is_dense(span * width, rows):
            ids, span = _renumber(ids, span)
        ids *= width
        ids += codes
        span *= width
    return _renumber(ids, span)


def _codes(values: NDArray[Any]) -> tuple[NDArray[Any], int]:
    """Small integers in the same order as the values, and a bound on them."""
    if values.dtype.kind == "b":
        return values, 2
    if values.dtype.kind in "iu":
        least, greatest = int(values.min()), int(values.max())
        if _is_dense(greatest - least, len(values)) and greatest < 1 << 63:
            return values.astype(np.intp) - least, greatest - least + 1
    distinct, codes = np.unique(values, return_inverse=True)
    return codes, len(distinct)


def _renumber(ids: NDArray[np.intp], span: int) -> tuple[NDArray[np.intp], int]:
    if not _is_dense(span, len(ids)):
        distinct, ids = np.unique(ids, return_inverse=True)
        return ids, len(distinct)
    used = np.zeros(span, np.bool_)
    used[ids] = True
    ranks = np.cumsum(used, dtype=np.intp) - 1
    return ranks[ids], int(ranks[-1]) + 1


def totals(tally: Tally, columns: Sequence[Column], groups: Sequence[Row]) -> dict[str, Figure]:
    """The figures of a job that declares none: rows, rows with each flag, and each aggregate."""
    flags = [each.name for each in columns if each.type == "bool" and each.name in tally.by]
    found: dict[str, Figure] = {"rows": sum(group["count"] for group in groups)}
    found |= {
        "with_rows" if flag == "rows" else flag: sum(
            group["count"] for group in groups if group[flag]
        )
        for flag in flags
    }
    for name, op, _ in tally.aggregates:
        values = [group[name] for group in groups if group[name] == group[name]]  # Not NaN.
        extreme = min if op == "least" else max
        found[name] = sum(values) if op == "sum" else extreme(values, default=None)
    return found
