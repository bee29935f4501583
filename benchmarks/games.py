"""The game solver and its sweeps. It needs the development dependency `dominoes`."""

import random
import statistics
import time
from pathlib import Path

import dominoes

from benchmarks.measure import measure, print_row
from dominosweep import solve_game
from dominosweep.jobs.games.play.classes import tiles_of
from dominosweep.jobs.games.play.solve import Solution
from dominosweep.jobs.games.reference import plain

Deal = list[list[tuple[int, int]]]

PEER_SECONDS = 40
"""For all of the peer's work. It is stopped there, which can only understate the ratio."""


def deals(players: int, count: int) -> list[Deal]:
    """Seeded deals of the whole double-six set."""
    rng = random.Random(players)
    orders = (rng.sample(tiles_of(6), 28) for _ in range(count))
    return [[sorted(order[seat::players]) for seat in range(players)] for order in orders]


def solved(deal: Deal, score: str) -> tuple[Solution, float]:
    """The value and a best line, which must replay to it, and the CPU time of finding both."""
    started = time.process_time()
    solution = solve_game(deal, "block", score=score)
    seconds = time.process_time() - started
    hands, last = [set(hand) for hand in deal], solution.line[-1]
    for move in solution.line:
        hands[move.player - 1] -= {move.tile, move.tile[::-1]} if move.tile else set()
    end = plain.position(list(map(sorted, hands)), "block", score, ends=last.ends)
    if plain.result(end) != (solution.value, solution.outcome):
        raise SystemExit(f"The line for {deal} does not end in its value.")
    return solution, seconds


def by_peer(deal: Deal, deadline: float) -> int | None:
    """The points by the alpha-beta search of `dominoes`, or None past the deadline."""

    def heavy_first(game: object) -> None:
        """The package's own heuristic, which orders the moves."""
        if time.process_time() > deadline:
            raise TimeoutError
        dominoes.players.bota_gorda(game)

    hands = [dominoes.Hand(dominoes.Domino(*tile) for tile in hand) for hand in deal]
    leads = tuple((tile, True) for tile in hands[0])
    game = dominoes.Game(dominoes.SkinnyBoard(), hands, [], 0, leads, 0, None)
    try:
        return int(dominoes.search.alphabeta(game, player=heavy_first)[1])
    except TimeoutError:
        return None


def single_deals() -> None:
    """CPU time of the library function, on one core."""
    partnerships = deals(4, 200)
    solved(partnerships[0], "points")  # Compiles.
    ours = [solved(deal, "points") for deal in partnerships]
    mean = statistics.mean(seconds for _, seconds in ours)
    print_row(f"4x7 `block` in points, mean of {len(ours)} deals", f"{mean * 1e3:.1f} ms")

    started, fast, tried = time.process_time(), 0.0, 0
    for deal, (solution, seconds) in zip(partnerships, ours, strict=True):
        theirs = by_peer(deal, started + PEER_SECONDS)
        fast, tried = fast + seconds, tried + 1
        if theirs is None:
            break
        if theirs != solution.value:
            raise SystemExit(f"dominoes has {theirs} for {deal}, and not {solution.value}.")
    slow = time.process_time() - started
    result = f"{fast:.3f} s against {slow:.0f} s: at least {slow / fast:,.0f} times"
    print_row(f"the first {tried} of them, against `dominoes`", result)

    times = [solved(deal, "outcome")[1] for deal in deals(2, 200)]
    mean = statistics.mean(times)
    print_row(f"14+14 `block` outcome, mean of {len(times)} deals", f"{mean * 1e3:.1f} ms")


def sweeps(scratch: Path) -> None:
    """Whole commands, on all cores."""
    for words in ("deals double=2 hand_size=3", "reductions kind=hamiltonian vertices=2"):
        measure("run", *words.split(), "--results", scratch)  # Compiles.
    for words, expected in [
        (
            "deals double=6 hand_size=14 rules=strict",
            {"deals": 40_116_600, "classes": 11_034, "wins": 32_876_490},
        ),
        ("reductions kind=hamiltonian vertices=6", {"instances": 2**15, "disagreements": 0}),
        ("reductions kind=geography a=3 b=3", {"instances": 2**18, "disagreements": 0}),
    ]:
        run = measure("run", *words.split(), "--results", scratch, "--json")
        if {name: int(run.json["figures"][name]) for name in expected} != expected:
            raise SystemExit(f"{words} gave {run.json['figures']}.")
        print_row(f"`{words}`", f"{run.seconds:.1f} s, {run.peak_bytes / 1e6:,.0f} MB")


def main(scratch: Path) -> None:
    """Print a row for each measure."""
    single_deals()
    sweeps(scratch)
