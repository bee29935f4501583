"""Published counts, which finished runs are compared with. No answer is made from them."""

from fractions import Fraction

from dominosweep.pipeline.contract import Claim, Known

LINES = {2: 12, 4: 126720, 6: 7959229931520, 8: 10752728122249860612096000}
"""OEIS A284287: the valid layouts of double-n, if a double's two turnings are not told apart."""

CIRCUITS = {
    2: 2,
    4: 264,
    6: 129976320,
    8: 911520057021235200,
    10: 257326999238092967427785160130560,
    12: 6705710151431658873046319662156165939200000000000000,
    14: 32132958735643556926111996291480203406145819659840760945049600000000000000000,
    16: int(
        "51012933698655283145408351680960429365173372698217144431303566486177060402127366"
        "218842112000000000000000000"
    ),
    18: int(
        "44842815347960832064578542223380588377386340180291979087794186899583874659938994"
        "049683364670907453944619732650991659515904000000000000000000000"
    ),
    20: int(
        "34416815333011609042012425144376344545574013269989198848474115651943428107904409"
        "78718621330385914176345940357997104508975814736980416931099893340808463027766558"
        "7200000000000000000000000"
    ),
    22: int(
        "34717178778249694835746125864908987614690023971698620671631773174679326911331355"
        "49254149437050246812578391351430431377052493566399738392532328655134430754437808"
        "9553051462286873083248640000000000000000000000000000000000000000000000000"
    ),
    24: int(
        "66712745865748695944509890043562379934997845232608257625452141489639895760359840"
        "55523870335604317880916598205138145960393258698673908577121014852314060153318998"
        "83087618920921871574333989441889279722584288772053673903470616576146800640000000"
        "00000000000000000000000000000000000000000000000"
    ),
}
"""The directed Eulerian circuits of K_(n+1), for double-n."""

_LAST_IN_A135388 = 20


def circuits() -> list[Known]:
    """For the `circuits` job. A007082 divides each count by a power of a factorial."""
    return [
        Known(
            {"double": double},
            "eulerian_circuits",
            count,
            "OEIS A135388" if double <= _LAST_IN_A135388 else "OEIS A007082, rescaled",
        )
        for double, count in CIRCUITS.items()
    ]


def layouts() -> list[Known]:
    """For the `layouts` job, at every depth. Double-n has n + 1 doubles, each with two turnings."""
    return [
        Known(
            {"double": double, "depth": depth},
            "valid_layouts",
            lines * 2 ** (double + 1),
            f"OEIS A284287 times 2^{double + 1}",
        )
        for double, lines in LINES.items()
        for depth in range(double * (double + 1) // 2 + 1)
    ]


_SIX = [{"double": 6}]

CLAIMS = [
    Claim("Double-6: canonical layouts", "541568", _SIX, "canonical_layouts"),
    Claim("Double-6: valid layouts", "1018781431234560", _SIX, "valid_layouts"),
    Claim(
        "Double-6: layouts / 2^7 (A284287)",
        str(LINES[6]),
        _SIX,
        lambda figures: str(Fraction(figures["valid_layouts"], 2**7)),
        source="OEIS A284287",
    ),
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
"""The figures on double-6 that `reproduce` recomputes."""
