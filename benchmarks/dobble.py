"""Making, checking, sweeping and printing decks."""

import itertools
import time
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import ExifTags, Image

from benchmarks.measure import measure, median_of, print_row
from dominosweep import check_deck, make_deck

PHONE = (4032, 3024)


def require(holds: bool, what: str) -> None:
    """A wrong answer measures nothing."""
    if not holds:
        raise SystemExit(f"Wrong answer: {what}.")


def against_sets(symbols: int) -> None:
    """CPU time, against the usual check: intersect every two cards."""
    cards = make_deck(symbols)
    started = time.process_time()
    ours = check_deck(cards).bad_pairs
    fast, started = time.process_time() - started, time.process_time()
    theirs = sum(len(a & b) != 1 for a, b in itertools.combinations(map(set, cards), 2))
    slow = time.process_time() - started
    require(ours == theirs == 0, "the checks differ")
    result = f"{fast:.2f} s against {slow:.1f} s: {slow / fast:,.0f} times"
    print_row(f"check {len(cards):,} cards, against set intersections", result)


def order_128(scratch: Path) -> None:
    """Whole commands, with the kernel compiled and not."""
    words = ("dobble", "make", "--symbols", 129)
    cold = measure(*words, env={"NUMBA_CACHE_DIR": str(scratch / "no kernels")})
    made = median_of(3, *words)
    result = f"{made.seconds:.1f} s; {cold.seconds:.1f} s the first time, with compiling"
    print_row("`dobble make --symbols 129`, with its check of 136 million pairs", result)
    *kept, lost = made.stdout.splitlines()
    (scratch / "deck.txt").write_text("\n".join(kept))
    checked = measure("dobble", "check", scratch / "deck.txt", "--json")
    missing = list(map(set, checked.json["missing_cards"]))
    require(len(kept) == 16_512 and missing == [set(lost.split())], "the deck of order 128")
    print_row("`dobble check` of that deck as text, less one card", f"{checked.seconds:.1f} s")


def sweep(scratch: Path) -> None:
    """On all cores."""
    run = measure("run", "decks", "max_order=128", "--results", scratch, "--json")
    figures = run.json["figures"]
    require((figures["valid_decks"], figures["shift_exceptions"]) == ("75", "0"), "the sweep")
    result = f"{run.seconds:.1f} s, {int(figures['pairs_checked']) / 1e9:.1f} billion pairs"
    print_row("`decks max_order=128`", result)


def write_photos(folder: Path, count: int) -> None:
    """12 megapixels each, with detail at every scale and a sensor's grain. Half are on end."""
    rng = np.random.default_rng(0)

    def noise(width: int, height: int) -> Image.Image:
        return Image.fromarray(rng.integers(0, 256, (height, width, 3), np.uint8))

    grain = noise(*PHONE)
    for width in (1600, 640, 256):
        grain = Image.blend(grain, noise(width, width * 3 // 4).resize(PHONE), 0.4)
    for number in range(count):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 6 if number % 2 else 1
        scene = noise(8, 6).resize(PHONE, Image.Resampling.BILINEAR)
        Image.blend(scene, grain, 0.4).save(folder / f"{number}.jpg", quality=92, exif=exif)


def printing(scratch: Path) -> None:
    """The shop game's size, from photos."""
    folder, pdf = scratch / "photos", scratch / "deck.pdf"
    folder.mkdir()
    write_photos(folder, 57)
    run = measure("dobble", "print", "--images", folder, "--output", pdf, "--seed", 1)
    with pypdfium2.PdfDocument(pdf) as document:
        shown = (each for page in document for each in page.get_objects())
        require(sum(isinstance(each, pypdfium2.PdfImage) for each in shown) == 57 * 8, "the PDF")
    given = sum(file.stat().st_size for file in folder.iterdir())
    print_row(
        f"`dobble print` from 57 photos of 12 megapixels, {given / 1e6:.0f} MB",
        f"{run.seconds:.1f} s, a PDF of {pdf.stat().st_size / 1e6:.1f} MB",
    )


def main(scratch: Path) -> None:
    """Print a row for each measure."""
    order_128(scratch)
    against_sets(65)
    sweep(scratch)
    printing(scratch)
