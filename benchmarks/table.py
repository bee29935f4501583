"""Playing games of hidden hands under block rules, for the benchmarks and tests of advice."""

import random
from collections.abc import Callable, Sequence

from dominosweep.jobs.games.play.classes import tiles_of
from dominosweep.jobs.games.play.rules import Game, new_game

Tile = tuple[int, int]
Player = Callable[[list[Tile], list[Tile | None], list[Tile]], Tile]
"""Chooses a move. It is given its own tiles, the record and its legal moves, and nothing else."""


def deal(rng: random.Random, players: int, double: int = 6, size: int = 7) -> list[list[Tile]]:
    """Random hands."""
    tiles = rng.sample(tiles_of(double), players * size)
    return [sorted(tiles[seat::players]) for seat in range(players)]


def at_random(rng: random.Random) -> Player:
    """A player who lays any legal move."""
    return lambda hand, record, moves: rng.choice(moves)


def heaviest(hand: list[Tile], record: list[Tile | None], moves: list[Tile]) -> Tile:
    """A player who lays the tile with most pips."""
    return max(moves, key=sum)


def play(
    hands: Sequence[Sequence[Tile]], players: Sequence[Player], turns: int | None = None
) -> tuple[list[Tile | None], Game]:
    """Play to the end, or for so many turns. Return the record and the last position."""
    game, record = new_game(hands, "block", "points"), list[Tile | None]()
    while not game.ending() and len(record) != turns:
        choices = game.moves()
        moves = {
            (int(move.tile[0]), int(move.tile[1]))[:: -1 if move.action == "left" else 1]: move
            for move in choices
            if move.tile
        }
        legal = [(a, b) for a, b in moves]
        hand = [(int(a), int(b)) for a, b in game.hands[game.turn]]
        tile = players[game.turn](hand, record.copy(), legal) if legal else None
        record.append(tile)
        game = game.after(moves[tile] if tile else choices[0])
    return record, game
