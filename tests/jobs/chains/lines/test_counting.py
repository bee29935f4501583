from dominosweep.jobs.chains.lines.counting import count_layouts
from dominosweep.jobs.chains.lines.search import full_set, layouts_from_circuits
from dominosweep.jobs.chains.sweeps import known


def test_a_full_set_in_any_notation_is_counted_by_the_formula():
    tiles = [(f"v{b}", f"v{a}") for a, b in full_set(12)]
    assert count_layouts(tiles) == layouts_from_circuits(12, known.CIRCUITS[12])
