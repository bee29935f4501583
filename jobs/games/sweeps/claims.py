"""The published results on games that `reproduce` checks, on every graph of one size."""

from dominosweep.pipeline.contract import Claim

_SOURCE = "Demaine, Ma and Waingarten, 2014"

REDUCTIONS = [
    Claim(statement, "0", [params], "disagreements", source=_SOURCE)
    for statement, params in [
        ("Hamiltonian reduction fails, 6 vertices", {"kind": "hamiltonian", "vertices": 6}),
        ("Geography reduction fails, 3+3", {"kind": "geography", "a": 3, "b": 3}),
    ]
]
