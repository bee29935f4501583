"""The PDF is read and rendered by PDFium, which shares nothing with what wrote it."""

import itertools
import math
import shutil
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import ExifTags, Image, ImageDraw

from dominosweep import BadInput
from dominosweep.jobs.dobble.cards import lettering, packing, photos, symbols

MM = 72 / 25.4
WORDS = ["étoile", "Łódź", "яблоко", "I", "6", "a very long phrase that must wrap", "Ågjy"]


def symbols_on(page):
    return [each for each in page.get_objects(max_depth=1) if each.type == 5]  # Form objects.


def ink(page):
    return np.asarray(page.render(scale=1, grayscale=True).to_pil().convert("L")) < 250


def inspect(file, size, diameter):
    """Render each symbol of the first page alone. Give each card's share of ink."""
    page = pdfium.PdfDocument(file)[0]
    objects, forms = list(page.get_objects(max_depth=1)), symbols_on(page)
    circles = [each.get_bounds() for each in objects if each.type == 2]
    circles = [box for box in circles if box[2] - box[0] > diameter * MM * 0.9]
    assert len(forms) == size * len(circles) > 0
    for each in objects:
        pdfium.raw.FPDFPageObj_SetIsActive(each, False)
    rows, cols = np.indices(ink(page).shape) + 0.5
    shares = []
    for number, (left, bottom, right, top) in enumerate(circles):
        assert (right - left) / MM == pytest.approx(diameter, abs=0.5)
        x, y = (left + right) / 2, page.get_height() - (bottom + top) / 2
        layers, card = 0, forms[number * size : (number + 1) * size]
        for form in card:
            pdfium.raw.FPDFPageObj_SetIsActive(form, True)
            layer = ink(page)
            assert layer.sum() > 20
            layers = layers + layer
            pdfium.raw.FPDFPageObj_SetIsActive(form, False)
        assert layers.max() == 1, "two symbols overlap"
        assert np.hypot(cols - x, rows - y)[layers > 0].max() < (diameter / 2 - 1) * MM
        matrices = [form.get_matrix() for form in card]
        assert len({round(math.atan2(m.b, m.a), 2) for m in matrices}) > 1
        shares.append(layers.sum() / (math.pi * (diameter / 2 * MM) ** 2))
    return shares


def write_pictures(folder, count):
    """Wide and tall photos, and clip art on nothing."""
    folder.mkdir()
    rng = np.random.default_rng(1)
    for number in range(count):
        noise = Image.fromarray(rng.integers(0, 200, (3, 4, 3), np.uint8))
        if number % 3:
            noise.resize([(400, 225), (240, 320)][number % 3 - 1]).save(folder / f"{number}.jpg")
            continue
        shape = Image.new("L", (300, 200))
        ImageDraw.Draw(shape).regular_polygon((120, 100, 90), 3 + number, fill=255)
        art = noise.resize(shape.size)
        art.putalpha(shape)
        art.save(folder / f"{number}.png")


def test_built_in_symbols_keep_apart_and_inside(dobble):
    dobble("print", "--output", "deck.pdf", "--cards", 7, "--seed", 1)
    pages = pdfium.PdfDocument("deck.pdf")
    assert [len(symbols_on(page)) for page in pages] == [48, 8]
    assert pages[0].get_size() == pytest.approx((210 * MM, 297 * MM))
    assert min(inspect("deck.pdf", 8, 85)) > 0.3


def test_words_keep_apart_and_keep_their_letters(dobble):
    Path("words.txt").write_text("\n".join(WORDS))
    options = ["--paper", "Letter", "--bleed", 3, "--size", 70, "--seed", 2]
    dobble("print", "--output", "deck.pdf", "--symbols", 3, "--words", "words.txt", *options)
    pages = pdfium.PdfDocument("deck.pdf")
    assert pages[0].get_size() == pytest.approx((612, 792))
    text = "".join(page.get_textpage().get_text_range() for page in pages)
    assert [text.count(word) for word in ("étoile", "Łódź", "яблоко", "phrase")] == [3] * 4
    assert min(inspect("deck.pdf", 3, 70)) > 0.08


def test_pictures_are_embedded_once_and_the_printed_deck_is_valid(dobble, tmp_path):
    write_pictures(tmp_path / "photos", 13)
    dobble("print", "--output", "deck.pdf", "--symbols", 4, "--images", "photos", "--seed", 3)
    shown = [
        bytes(each.get_data())
        for page in pdfium.PdfDocument("deck.pdf")
        for each in page.get_objects()
        if isinstance(each, pdfium.PdfImage)
    ]
    cards = [set(shown[first : first + 4]) for first in range(0, len(shown), 4)]
    assert [len(a & b) for a, b in itertools.combinations(cards, 2)] == [1] * 78
    data = Path("deck.pdf").read_bytes()
    assert [data.count(picture) for picture in set(shown)] == [1] * 13
    assert min(inspect("deck.pdf", 4, 85)) > 0.42


def test_the_seed_fixes_the_file_and_the_outline_can_go(dobble):
    def printed(*options):
        dobble("print", "--output", "deck.pdf", "--symbols", 2, *options)
        return Path("deck.pdf").read_bytes()

    def guides(data):
        return sum(each.type == 2 for each in pdfium.PdfDocument(data)[0].get_objects(max_depth=1))

    first = printed("--seed", 1)
    assert first == printed("--seed", 1) != printed("--seed", 2)
    assert guides(first) == 3
    assert guides(printed("--no-outline")) == 0 < guides(printed("--no-outline", "--bleed", 2))


@pytest.mark.parametrize("size", [2, 5, 8, 20])
def test_any_shapes_pack_apart_in_varied_sizes(size):
    rng = np.random.default_rng(size)
    clouds = [rng.normal(size=(rng.integers(3, 9), 2)) * (rng.uniform(1, 30), 1) for _ in range(60)]
    clouds[0] = np.array([(0, 0), (700, 0), (0, 1), (700, 1)])
    cards = np.array([rng.permutation(60)[:size] for _ in range(4)])
    cards[0] = range(size)
    ways = np.exp(-1j * np.radians(np.arange(360)))
    placed = packing.pack(list(map(packing.outline, clouds)), cards, rng)
    for card, places in zip(cards, placed, strict=True):
        shapes = [
            clouds[symbol] @ (1, 1j) * p.scale * np.exp(1j * np.radians(p.degrees)) + p.x + 1j * p.y
            for symbol, p in zip(card, places, strict=True)
        ]
        assert max(abs(shape).max() for shape in shapes) < 1 - packing.MARGIN + 1e-4
        assert min(abs(shape - shape[0]).max() for shape in shapes) > 0.05
        for a, b in itertools.combinations((np.outer(s, ways).real for s in shapes), 2):
            assert (b.min(axis=0) - a.max(axis=0)).max() > packing.GAP - 1e-4


def test_equal_shapes_get_small_and_large_places():
    square = packing.outline([(0, 0), (0, 1), (1, 0), (1, 1)])
    for card in packing.pack([square], np.zeros((5, 8), int), np.random.default_rng(0)):
        sides = sorted(place.scale for place in card)
        assert 1.4 < sides[-1] / sides[0] < 3
        assert sum(side**2 for side in sides) / math.pi > 0.5


def test_the_font_has_every_built_in_symbol():
    artwork = lettering.symbol_artwork(symbols.built_in(120))
    assert len({each.outline.tobytes() for each in artwork}) > 110


@pytest.mark.parametrize(
    ("word", "message"),
    [("猫", "has no '猫'.*--font"), ("שלום", "right to left"), ("कि", "joined")],
)
def test_a_word_that_would_print_wrongly_is_refused(dobble, word, message):
    Path("deck.pdf").write_text("earlier")
    with pytest.raises(BadInput, match=message):
        dobble("print", "--output", "deck.pdf", "--symbols", 2, "--words", "-", stdin=f"a b {word}")
    assert Path("deck.pdf").read_text() == "earlier"


def test_another_font_can_be_named(dobble):
    words = ["print", "--output", "deck.pdf", "--symbols", 2, "--words", "-", "--font"]
    dobble(*words, lettering.Font.bundled("Serif").path, stdin="a b c")
    assert b"DejaVuSerif" in Path("deck.pdf").read_bytes()
    with pytest.raises(BadInput, match="Cannot use the font"):
        dobble(*words, "deck.pdf", stdin="a b c")


def test_small_print_gets_a_note(dobble, caplog):
    words = f"a b {'w' * 40}"
    dobble("print", "--output", "a.pdf", "--symbols", 2, "--size", 30, "--words", "-", stdin=words)
    assert "The smallest letters print at" in caplog.text


def test_strays_and_copies_are_noted_and_do_not_count(dobble, tmp_path, caplog):
    write_pictures(folder := tmp_path / "photos", 11)
    shutil.copy(folder / "1.jpg", folder / "copy.JPG")
    with Image.open(folder / "2.jpg") as image:
        image.rotate(90, expand=True).reduce(2).save(folder / "turned.png")
    (folder / "notes.txt").write_text("hello")
    (folder / "cut.jpg").write_bytes((folder / "4.jpg").read_bytes()[:900])
    Image.new("RGBA", (9, 9)).save(folder / "clear.png")
    (folder / "more").mkdir()
    with pytest.raises(BadInput, match=r"need 13 different pictures.*has 12.*--symbols 3, with 7"):
        dobble("print", "--output", "deck.pdf", "--symbols", 4, "--images", "photos")
    for expected in [
        "'copy.JPG' and '1.jpg' are identical",
        "'turned.png' and '2.jpg' look identical",
        "'notes.txt': not PNG or JPEG",
        "'cut.jpg': unreadable",
        "'clear.png': nothing would show",
        "'more': not a file",
    ]:
        assert expected in caplog.text
    assert len(caplog.records) == 6


def test_a_phone_photo_is_turned_upright_and_scaled_down(dobble, tmp_path):
    write_pictures(folder := tmp_path / "photos", 2)
    photo, exif = Image.new("RGB", (4000, 3000), "blue"), Image.Exif()
    photo.paste("red", (0, 0, 2000, 3000))
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, "private remark"
    photo.save(folder / "phone.jpg", exif=exif)
    dobble("print", "--output", "deck.pdf", "--symbols", 2, "--images", "photos")
    page = pdfium.PdfDocument("deck.pdf")[0]
    images = [each for each in page.get_objects() if isinstance(each, pdfium.PdfImage)]
    shown = max(images, key=lambda each: each.get_px_size()[1]).get_bitmap().to_pil().convert("RGB")
    assert shown.size == (502, 669)
    assert shown.getpixel((400, 50)) == pytest.approx((255, 0, 0), abs=5)
    assert b"private remark" not in Path("deck.pdf").read_bytes()


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGBA", "CMYK", "I;16"])
def test_every_kind_of_pixel_keeps_its_shade(tmp_path, mode):
    grey = Image.new("RGB", (20, 10), (102, 102, 102))
    image = Image.new(mode, grey.size, 102 * 257) if mode == "I;16" else grey.convert(mode)
    image.save(file := tmp_path / ("a.jpg" if mode == "CMYK" else "a.png"))
    assert abs(photos._read(file, 100).miniature - 102).max() <= 2
