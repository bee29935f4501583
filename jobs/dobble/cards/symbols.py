"""The built-in symbols: pictures from the DejaVu Sans font, then letters, then numbers."""

from dataclasses import dataclass
from itertools import chain, count, cycle, islice

RED, ORANGE, YELLOW, GREEN, TEAL = "#e5322d", "#f7861b", "#ffd21f", "#2fa836", "#11a8a0"
BLUE, PURPLE, PINK, BROWN, BLACK = "#1f66d6", "#8a3fc7", "#f25ca8", "#96592b", "#22222a"
SKY, LIME, TAN, GREY, WHITE = "#8fd6f7", "#a9e034", "#e8b27a", "#b9bec8", "#ffffff"

INKS = (RED, BLUE, GREEN, PURPLE, "#e56f00", BLACK, "#dd2f8c", "#00878a", BROWN)
"""Colours that are dark enough for words."""


@dataclass(frozen=True)
class Symbol:
    """A line drawing is black, and coloured inside. Any other symbol is coloured itself."""

    name: str
    text: str
    colour: str
    is_drawing: bool = False


def _drawing(name: str, code: int, colour: str) -> Symbol:
    return Symbol(name, chr(code), colour, is_drawing=True)


def _solid(name: str, code: int, colour: str) -> Symbol:
    return Symbol(name, chr(code), colour)


# A small deck uses only the first few. No two are alike when turned, or differ only in colour.
PICTURES = (
    _drawing("cat", 0x1F431, ORANGE),
    _solid("heart", 0x2665, RED),
    _solid("star", 0x2605, YELLOW),
    _solid("clover", 0x2618, GREEN),
    _solid("plane", 0x2708, BLUE),
    _solid("umbrella", 0x2602, PURPLE),
    _solid("flower", 0x273F, PINK),
    _drawing("monkey", 0x1F435, TAN),
    _solid("anchor", 0x2693, TEAL),
    _solid("cloud", 0x2601, SKY),
    _solid("horse", 0x265E, BROWN),
    _drawing("mouse", 0x1F42D, GREY),
    _solid("music", 0x266B, BLACK),
    _solid("sun", 0x2600, ORANGE),
    _drawing("moon", 0x263E, YELLOW),
    _solid("phone", 0x260E, RED),
    _solid("snowflake", 0x2744, SKY),
    _solid("scissors", 0x2702, PINK),
    _drawing("cow", 0x1F42E, "#f9c6d8"),
    _drawing("pencil", 0x270F, LIME),
    _solid("castle", 0x265C, PURPLE),
    _solid("flag", 0x2691, GREEN),
    _drawing("dice", 0x2684, WHITE),
    _drawing("smiley", 0x1F60E, YELLOW),
    _drawing("envelope", 0x2709, SKY),
    _solid("lightning", 0x26A1, ORANGE),
    _drawing("house", 0x2302, RED),
    _solid("question", 0x3F, BLUE),
    _drawing("crown", 0x2655, YELLOW),
    _solid("tick", 0x2714, LIME),
    _drawing("snowman", 0x2603, "#dff3fd"),
    _solid("spade", 0x2660, BLACK),
    _solid("diamond", 0x2666, TEAL),
    _solid("arrow", 0x2794, ORANGE),
    _drawing("skull", 0x2620, WHITE),
    _solid("gear", 0x2699, GREY),
    _drawing("cup", 0x2615, PINK),
    _solid("hammers", 0x2692, BROWN),
    _solid("recycling", 0x267B, GREEN),
    _drawing("hand", 0x270C, TAN),
    _drawing("yin-yang", 0x262F, WHITE),
    _solid("waves", 0x2652, BLUE),
    _solid("exclamation", 0x21, RED),
    _drawing("coins", 0x26C3, YELLOW),
    _solid("scales", 0x2696, PURPLE),
    _solid("wheel", 0x2638, BROWN),
    _solid("leaf", 0x2766, LIME),
    _solid("pen", 0x2712, TEAL),
    _drawing("peace", 0x262E, PINK),
    _solid("triangle", 0x25B2, GREEN),
    _solid("target", 0x25C9, RED),
    _solid("finger", 0x261B, BLUE),
    _solid("hexagon", 0x2B22, ORANGE),
    _solid("eight", 0x38, PINK),
    _solid("hash", 0x23, TEAL),
    _solid("cross", 0x2716, PURPLE),
    _drawing("keyboard", 0x2328, GREY),
    _solid("dollar", 0x24, GREEN),
    _solid("tulip", 0x2698, LIME),
    _solid("lily", 0x269C, BLUE),
    _drawing("atom", 0x269B, LIME),
    _solid("swords", 0x2694, GREY),
    _solid("trident", 0x2646, ORANGE),
    _solid("percent", 0x25, PURPLE),
    _solid("pawn", 0x265F, RED),
    _drawing("warning", 0x26A0, YELLOW),
    _drawing("vase", 0x26B1, TEAL),
    _solid("tiles", 0x2756, BROWN),
    _solid("loops", 0x2318, PINK),
    _solid("sparkle", 0x2726, SKY),
    _solid("at", 0x40, ORANGE),
    _solid("ball", 0x25CF, BLACK),
    _drawing("bishop", 0x2657, LIME),
)

_LETTERS = "ABCDEFGHJKLMNPQRSTUVY"  # Other letters, if turned, look like these or digits.


def built_in(how_many: int) -> list[Symbol]:
    """The first `how_many` symbols. Numbers follow the letters, so there are always enough."""
    texts = chain(_LETTERS, (str(number) for number in count(2) if number != 8))
    more = (Symbol(text, text, ink) for text, ink in zip(texts, cycle(INKS)))
    return list(islice(chain(PICTURES, more), how_many))
