"""The published figures on double-6 that `reproduce` recomputes."""

from dominosweep.pipeline.contract import Claim

_SIX = [{"double": 6}]

LAYOUTS = [
    Claim("Double-6: canonical layouts", "541568", _SIX, "canonical_layouts"),
    Claim("Double-6: valid layouts", "1018781431234560", _SIX, "valid_layouts"),
    Claim("Double-6: probability, one in", "80334053316768194550319.07", _SIX, "one_in"),
    Claim(
        "Double-6: games for even odds",
        "55683322559470195244459",
        _SIX,
        "games_for_even_odds",
        corrected=(
            "55683322559470197107443",
            "The published number of games rounds ln 2 to a Float64. Ours is exact.",
        ),
    ),
    Claim(
        "Double-6: years at 720 games a day",
        "212 quadrillion",
        _SIX,
        lambda figures: f"{float(figures['years']) / 1e15:.0f} quadrillion",
    ),
]
