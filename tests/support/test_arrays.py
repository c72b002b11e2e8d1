import numpy as np

from fsl_desktop.support.arrays import as_float32, ids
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
