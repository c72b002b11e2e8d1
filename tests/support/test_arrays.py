import numpy as np
import pytest

from fsl_desktop.support.arrays import as_float32, ids, is_among
from fsl_desktop.support.columns import Column, Columns


def test_every_finite_half_precision_number_converts_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    assert np.array_equal(as_float32(values), values.astype(np.float32))


def test_a_snapshot_of_columns_never_changes():
    class Table(Columns):
        number = Column(int, -1)

    table = Table()
    table.put(ids([0, 2]), number=[5, 6])
    snapshot = table.snapshot()
    table.put(ids([3]), number=7)
    table.put(ids([0, 40]), number=8)
    assert snapshot.number.tolist() == [5, -1, 6]
    assert table.number[:5].tolist() == [8, -1, 6, 7, -1]


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_is_among_tells_apart_values_that_end_alike(kind):
    values = np.array([-1, 0, 5, 65_535, 65_541, 2**30 + 5], kind)
    for few in ([], [5], [-1, 65_541], [2**30 + 5, 2**20]):
        assert (is_among(values, np.array(few, np.int64)) == np.isin(values, few)).all()
