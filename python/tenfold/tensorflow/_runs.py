"""Runs programs on one device or on several."""

import collections
from collections.abc import Sequence

import tensorflow as tf

from tenfold import _native
from tenfold.tensorflow import _host, _packing, _private, _variables
from tenfold.tensorflow._imported import Imported
from tenfold.tensorflow._private import Tensor


class Run:
    """One replica's program, with what it is given."""

    def __init__(
        self,
        imported: Imported,
        parameters: list[Tensor],
        handle_feeds: Sequence[int],
        variables: list[Tensor],
        host: _host.Host,
    ) -> None:
        self.imported = imported
        self.variables = variables
        self.host = host
        for position in handle_feeds:
            parameters[position] = self.host.keep(parameters[position])
        self.arrays = list(map(_private.to_array, parameters))

    def alone(self) -> list[Tensor]:
        if self.imported.grid != (1, 1):
            return _on_devices([self])[0]
        return self.finish(_native.run(self.imported.executable, self.arrays, self.host.answer))

    def finish(self, arrays: list[_native.Array]) -> list[Tensor]:
        results = _private.to_tensors(arrays)
        imported = self.imported
        count = len(results) - len(imported.changed_variables)
        for number, value in zip(imported.changed_variables, results[count:]):
            _variables.assign(self.variables[number], value)
        if imported.has_abstract_fetches:
            rest = iter(results)
            results = [
                _packing.pack(abstract, [next(rest) for _ in abstract.is_structure])
                if abstract
                else next(rest)
                for abstract in imported.abstract_fetches
            ]
        fetched = zip(results, imported.fetch_is_handle)
        return [self.host.find(x) if is_kept else x for x, is_kept in fetched]


def together(runs: Sequence[Run]) -> list[list[Tensor]]:
    """Takes a run for each replica of a strategy."""
    _check_variables(runs)
    if all(run.imported.grid[0] == 1 for run in runs):
        return [run.alone() for run in runs]
    return _on_devices(runs)


def _on_devices(runs: Sequence[Run]) -> list[list[Tensor]]:
    partitions = _check_grids(runs)
    failures: list[BaseException] = []

    def callback(host: _host.Host) -> _native.Callback:
        def answer(config: str, arrays: list[_native.Array]) -> list[_native.Array] | None:
            try:
                return host.answer(config, arrays)
            except BaseException as failure:
                failures.append(failure)
                return None

        return answer

    calls = [(run.imported.executable, run.arrays, callback(run.host)) for run in runs]
    try:
        results = _native.run_on_devices([call for call in calls for _ in range(partitions)])
    except _native.Error:
        if failures:
            raise failures[0] from None
        raise
    return [run.finish(arrays) for run, arrays in zip(runs, results[::partitions])]


def _rejection(message: str) -> Exception:
    error: Exception = tf.errors.InvalidArgumentError(None, None, message)
    return error


def _check_grids(runs: Sequence[Run]) -> int:
    """Returns how many partitions each replica has."""
    for run in runs:
        if run.imported.grid[0] != len(runs):
            raise _rejection(
                f"{run.imported.name} has collectives among {run.imported.grid[0]} replicas, but "
                f"runs on {len(runs)}; pass it to the `run` of a strategy with that many"
            )
    counts = [run.imported.grid[1] for run in runs]
    if len(set(counts)) > 1:
        raise _rejection(f"the replicas split tensors over {counts} devices, but must agree")
    return counts[0]


def _check_variables(runs: Sequence[Run]) -> None:
    """Each replica has read its variables before any starts, so none would see another's change."""
    users = collections.Counter(key for run in runs for key in set(map(id, run.variables)))
    for replica, run in enumerate(runs):
        if any(users[id(run.variables[number])] > 1 for number in run.imported.changed_variables):
            raise _rejection(
                f"replica {replica} of {run.imported.name} changes a variable that another uses; "
                "when replicas communicate, create it in the strategy's scope, and change each "
                "replica's own copy"
            )
