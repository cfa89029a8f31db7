"""The passes of an evaluation as Ray Data jobs."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa
import ray

from gozero.arrays import Array
from gozero.errors import GozeroError
from gozero.evaluation import Result, Truth
from gozero.evaluation.cells import find_cells
from gozero.evaluation.measure import Statistic, measure
from gozero.evaluation.shards import Shard
from gozero.pipelines.cluster import ray_session


def measure_on_ray(truth: Truth, shards: list[Shard]) -> Result:
    """Empties `shards`, so that their rows are never held twice."""
    with ray_session():
        return measure(_RayRunner(truth, shards))


class _RayRunner:
    def __init__(self, truth: Truth, shards: list[Shard]) -> None:
        self.truth, self._truth = truth, ray.put(truth)
        self._shards = [ray.put(shards.pop()) for _ in range(len(shards))][::-1]

    def map(self, statistic: Statistic) -> Iterator[Sequence[Array]]:
        count = len(self._shards)
        numbers: Any = ray.data.range(count, override_num_blocks=count)
        numbers.context.execution_options.preserve_order = True
        shared = (self._truth, ray.put(statistic), self._shards)
        mapped = numbers.map_batches(_run, fn_args=shared, batch_size=1, batch_format="pyarrow")
        for row in mapped.iter_batches(batch_size=1, batch_format="pyarrow"):
            if "error" in row.column_names:
                raise GozeroError(row["error"][0].as_py())
            shapes, *columns = (column[0] for column in row.columns)
            flat = (column.values.to_numpy() for column in columns)
            yield [array.reshape(shape) for array, shape in zip(flat, shapes.as_py(), strict=True)]


def _run(batch: pa.Table, truth_ref: Any, statistic_ref: Any, shard_refs: list[Any]) -> pa.Table:
    """One row: the shapes of the shard's statistics, then each of them flattened."""
    truth, shard = _fetch(truth_ref), ray.get(shard_refs[batch["id"][0].as_py()])
    try:
        cells = find_cells(truth, shard)
    except GozeroError as error:  # Raised from here, it would reach the user inside a traceback.
        return pa.table({"error": [str(error)]})
    arrays = ray.get(statistic_ref)(truth, shard.proteins, cells)
    lists = [pa.LargeListArray.from_arrays([0, array.size], array.ravel()) for array in arrays]
    shapes = pa.array([[array.shape for array in arrays]])
    return pa.table([shapes, *lists], names=list(map(str, range(1 + len(arrays)))))


@lru_cache(maxsize=1)
def _fetch(reference: Any) -> Any:
    """The same object for a worker's every task, so that what is derived from it is kept too."""
    return ray.get(reference)
