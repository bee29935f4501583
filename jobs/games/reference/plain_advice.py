"""Hidden hands by their definitions: the consistent deals in order, and each move's value.

Seats count from 0. A record has each tile with the half that met the chain first, or None for a
pass.
"""

from collections.abc import Sequence
from functools import cache

from dominosweep.jobs.games.reference import plain
from dominosweep.jobs.games.reference.plain_deals import Tile, whole_set

Record = Sequence[Tile | None]


def _ends(record: Record) -> list[int]:
    ends: list[int] = []
    for tile in record:
        if tile is not None and not ends:
            ends = list(tile)
        elif tile is not None:
            ends.remove(tile[0])
            ends.append(tile[1])
    return ends


def nth_deal(
    hand: Sequence[Tile], record: Record, players: int, double: int, hand_size: int, rank: int
) -> list[list[Tile]]:
    """Every seat's tiles in the consistent deal of this rank.

    Deals are ordered by who has the lowest unseen tile, then the next, and so on: first the seats
    in playing order after the one to move, and last nobody.
    """
    mover = len(record) % players
    others = [(mover + step) % players for step in range(1, players)]
    seen = [sorted(tile) for tile in (*hand, *record) if tile is not None]
    unseen = [tile for tile in whole_set(double) if list(tile) not in seen]
    lacks: list[set[int]] = [set() for _ in range(players)]
    held = [0 if seat == mover else hand_size for seat in range(players)]
    for turn, tile in enumerate(record):
        if tile is None:
            lacks[turn % players].update(_ends(record[:turn]))
        elif turn % players != mover:
            held[turn % players] -= 1

    def choices(index: int, needs: tuple[int, ...]) -> list[tuple[int | None, tuple[int, ...]]]:
        """Each possible holder of an unseen tile, with how many more tiles each seat then needs."""
        seats = [seat for seat in others if needs[seat] and not lacks[seat] & set(unseen[index])]
        given = [(seat, tuple(n - (at == seat) for at, n in enumerate(needs))) for seat in seats]
        return [*given, (None, needs)]

    @cache
    def count(index: int, needs: tuple[int, ...]) -> int:
        if index == len(unseen):
            return int(not any(needs))
        return sum(count(index + 1, rest) for _, rest in choices(index, needs))

    hands, needs = [list(hand) if seat == mover else [] for seat in range(players)], tuple(held)
    for index, tile in enumerate(unseen):
        for seat, rest in choices(index, needs):
            if rank < count(index + 1, rest):
                needs = rest
                if seat is not None:
                    hands[seat].append(tile)
                break
            rank -= count(index + 1, rest)
    return hands


def move_results(
    hands: Sequence[Sequence[Tile]], record: Record, score: str
) -> dict[Tile | None, plain.Result]:
    """The value and the outcome of each legal move, for the side of the seat to move."""
    players, ends = len(hands), _ends(record)
    mover = len(record) % players
    sides = [1 if (seat - mover) % 2 == 0 else -1 for seat in range(players)]
    moves: list[Tile | None] = []
    for a, b in hands[mover]:
        moves += [(a, b)] if not ends or a in ends else []
        moves += [(b, a)] if a != b and b in ends else []
    results = {}
    for move in moves or [None]:
        left = [[tile for tile in hand if move not in (tile, tile[::-1])] for hand in hands]
        a, b = _ends([*record, move])
        after = plain.position(left, "block", score, sides, (a, b), (mover + 1) % players)
        results[move] = plain.alpha_beta(after)[0]
    return results
