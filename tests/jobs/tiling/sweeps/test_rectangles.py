import math

import dominosweep
from dominosweep.jobs.tiling.reference import rectangles_plain
from dominosweep.jobs.tiling.single import kasteleyn
from dominosweep.jobs.tiling.sweeps.rectangles import RECTANGLES
from tests.jobs.tiling.figures import figures


def test_float64_first_fails_at_10x14_by_one(tmp_path):
    assert figures("rectangles", max_cells=139)["first_float64_failure"] is None
    run = dominosweep.run("rectangles", max_cells=150, results=tmp_path)
    assert run.figures["first_float64_failure"] == "10x14"
    assert (run.figures["aztec_diamonds"], run.figures["aztec_mismatches"]) == (8, 0)
    assert 0 < run.figures["worst_product_error"] < 1e-11
    rows = run.rows.to_pandas().set_index("shape")
    assert rows.loc["10x14", ["tilings", "float64_error"]].tolist() == [16848161392724969, -1]
    assert rows.loc["12x12", "float64_error"] == 0
    assert math.isnan(rows.loc["3x5", "product_error"])


def test_the_reference_counts_the_widest_shapes_as_the_determinant_does():
    for rows, cols in [(17, 18), (20, 25), (22, 22)]:
        expected = dominosweep.count_tilings(f"{rows}x{cols}")
        assert rectangles_plain.rectangle_tilings(rows, cols) == expected
    assert rectangles_plain.aztec_tilings(15) == dominosweep.count_tilings("aztec:15")


def test_the_reference_does_not_share_a_fault_of_the_determinant(monkeypatch):
    params = RECTANGLES.params(max_cells=144)
    last = RECTANGLES.size(params)
    monkeypatch.setattr(kasteleyn, "count", lambda cells, report: 1)
    for item, batch in enumerate(RECTANGLES.compute(params, last - 2, last, ()), last - 2):
        [row] = RECTANGLES.reference(params, item)
        assert batch["tilings"] == [1]
        assert row["tilings"] == {"12x12": 53060477521960000, "aztec:8": 2**36}[row["shape"]]
