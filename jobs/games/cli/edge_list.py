"""A graph from an edge list, as networkx or a spreadsheet writes it."""

import re
import unicodedata
from typing import NamedTuple

from dominosweep.jobs.common.tiles.hand_marks import value_of
from dominosweep.jobs.common.tiles.hands import Value
from dominosweep.pipeline.errors import BadInput

MAX_NAME = 200

_PLAIN = {0x201C: '"', 0x201D: '"', 0x201E: '"', 0x2212: "-", 0x200B: "", 0xFEFF: "", 0x1A: ""}
_TOKEN = re.compile(
    r"""(?P<data>"?\{.*)|(?P<comment>\#.*)|"(?P<quoted>(?:[^"]|"")*+)"|(?P<comma>[,;\t])"""
    r"""|(?P<bare>\([^()]*+\)|[^\s,;"()\[\]{}]++)|\s|(?P<stray>.)"""
)
_ARROW = re.compile(r"-++>?|[\u2013\u2014]>?|\u2192")
_JOINED = re.compile(r".+[-|:>\u2013\u2014\u2192].+|\(.*\)")
_NUMBERS = re.compile(r"(?:[-+]?(?:\d++\.?+\d*+|\.\d++)(?:e[-+]?\d++)?+(?: |$))++", re.IGNORECASE)
_ERROR_CELL = re.compile(r'(?:^|[,;\t])"?(#(?:N/A|DIV/0!|NAME\?|(?:NULL|NUM|REF|VALUE)!))')
_HEADINGS = tuple(
    re.compile(rf"(?:{words})(?:[ _]?(?:id|node|vertex))?|(?:node|vertex)[ _]?[{marks}]", re.I)
    for words, marks in (("source|from|src|tail", "1a"), ("target|to|dst|head", "2b"))
)


class Graph(NamedTuple):
    """Vertices in order of first mention, edges as written, and remarks on the reading."""

    vertices: list[Value]
    edges: list[tuple[Value, Value]]
    remarks: list[str]


class _Line(NamedTuple):
    number: int
    text: str
    cells: list[str]
    has_data: bool

    def refuse(self, problem: str) -> BadInput:
        return BadInput(f"line {self.number}: {self.text.strip()[:60]!r} {problem}")


def parse_edge_list(text: str) -> Graph:
    """One edge to a line: two names, then perhaps its data. A name alone is a vertex.

    >>> parse_edge_list("0 1 {'weight': 2}\\n1 b {}\\nc")[:2]
    ([0, 1, 'b', 'c'], [(0, 1), (1, 'b')])
    """
    numbered = enumerate(unicodedata.normalize("NFC", text).translate(_PLAIN).split("\n"), 1)
    lines = [line for line in (_split(*each) for each in numbered) if line.cells]
    remarks: list[str] = []
    lines = _named_columns(lines, remarks) if _heading(lines) else _first_columns(lines, remarks)
    if not lines:
        raise BadInput("there are no edges. Write one to a line, like: 0 1")
    edges = [line.cells for line in lines if len(line.cells) == 2]
    on_edges = {name for edge in edges for name in edge}
    are_compound = any(map(_JOINED.fullmatch, on_edges))  # Such as (0, 1), in a grid.
    spellings: dict[Value, str] = {}
    for line in lines:
        if len(line.cells) == 1:
            [name] = line.cells
            is_like_edge = _JOINED.fullmatch(name) and not are_compound
            if line.has_data or is_like_edge:
                raise line.refuse("may be an edge or a vertex. Write two names, like: 0 1")
            remarks.append(f"Read line {line.number}, {name[:40]!r}, as a vertex, not an edge.")
        for name in line.cells:
            if (other := spellings.setdefault(value_of(name), name)) != name:
                raise line.refuse(f"has {name[:40]}, but {other[:40]} came before. Use one name.")
    alike: dict[str, str] = {}
    for name in spellings.values():
        other = alike.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            remarks.append(f"Read {other[:40]!r} and {name[:40]!r} as two vertices.")
    words = [name for name in spellings if isinstance(name, str)]
    if len(words) == 1 and len(spellings) > 3:
        remarks.append(f"Read {words[0][:40]!r} as a vertex, though all the others are integers.")
    return Graph(list(spellings), [(value_of(u), value_of(v)) for u, v in edges], remarks)


def _split(number: int, text: str) -> _Line:
    """The cells between commas, semicolons or tabs, or else between spaces."""
    line, groups = _Line(number, text, [], False), [list[str]()]
    if not text.startswith("# ") and (error := _ERROR_CELL.search(text)):
        raise line.refuse(f"has a spreadsheet's {error[1]}, which is no comment. Mend the cell.")
    for token in () if re.match(r'"#|sep=.?$', text) else _TOKEN.finditer(text):
        if token["stray"] or (token["data"] and "}" not in token["data"]):
            raise line.refuse("is not an edge. Write two names, like: 0 1")
        if token["data"]:
            line = line._replace(has_data=True)
        elif token["comma"]:
            groups.append([])
        elif name := token["bare"] or (token["quoted"] or "").replace('""', '"').strip():
            groups[-1].append(name)
    is_one_cell = sum(map(bool, groups)) == 1 and max(map(len, groups)) > 1
    cells = max(groups, key=len) if is_one_cell else list(map(" ".join, groups))
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) > 2 and _ARROW.fullmatch(cells[1]):
        del cells[1]
    if any(len(cell) > MAX_NAME for cell in cells):
        raise line.refuse(f"has a name longer than the limit of {MAX_NAME} characters.")
    return line._replace(cells=cells)


def _heading(lines: list[_Line]) -> list[int]:
    """The columns of an edge's two ends, if the first line names them."""
    if not lines or lines[0].has_data:
        return []
    cells, below = lines[0].cells, {cell for line in lines[1:] for cell in line.cells}
    found = [[n for n, cell in enumerate(cells) if each.fullmatch(cell)] for each in _HEADINGS]
    columns = [places[0] for places in found if len(places) == 1 and cells[places[0]] not in below]
    return columns if len(columns) == 2 else []


def _named_columns(lines: list[_Line], remarks: list[str]) -> list[_Line]:
    columns, width, rows = _heading(lines), len(lines[0].cells), []
    remarks.append(f"Read line {lines[0].number} as the names of the columns.")
    for line in lines[1:]:
        ends = [line.cells[n] if n < len(line.cells) else "" for n in columns]
        if len(line.cells) > width or not ends[0]:
            raise line.refuse(f"does not fit the columns that line {lines[0].number} names.")
        rows.append(line._replace(cells=list(filter(None, ends))))
    return rows


def _first_columns(lines: list[_Line], remarks: list[str]) -> list[_Line]:
    """Refusing what may be a heading, an adjacency list, or names with spaces in them."""
    lines = [line._replace(cells=list(filter(None, line.cells))) for line in lines]
    if len(lines) > 1:
        _check_title(lines[0], lines[1:], remarks)
    edges = [line for line in lines if len(line.cells) > 1]
    for line in edges:
        ends, more = line.cells[:2], line.cells[2:]
        is_crowded = any(" " in name and _NUMBERS.fullmatch(name) for name in ends)
        if is_crowded or (more and (line.has_data or not _NUMBERS.fullmatch(" ".join(more)))):
            raise line.refuse(
                "has more than two names. Write one edge to a line, put names with spaces in "
                "double quotes, and begin a heading with #."
            )
        if len(line.cells) != len(edges[0].cells):
            raise line.refuse(
                f"has {len(line.cells)} columns, but line {edges[0].number} has "
                f"{len(edges[0].cells)}. Write one edge to a line, not an adjacency list."
            )
    if edges and len(edges[0].cells) > 2:
        remarks.append("Read the first two columns as an edge, and ignored the others.")
    return [line._replace(cells=line.cells[:2]) for line in lines]


def _check_title(first: _Line, rest: list[_Line], remarks: list[str]) -> None:
    """Refuse a first line that is unlike all the others, and shares no vertex with them."""
    names = {name for line in rest for name in line.cells[:2]}
    if first.has_data:
        return
    if first.cells == [str(len(names)), str(len(rest))]:
        remarks.append(f"Read line {first.number} as an edge. If it gives sizes, begin it with #.")
    if not names.isdisjoint(first.cells[:2]):
        return
    is_wordy = not _NUMBERS.fullmatch(" ".join(first.cells[:2]))
    if is_wordy and (all(map(_NUMBERS.fullmatch, names)) or _heading(rest)):
        raise first.refuse("may be a heading. Begin it with #, or else move it down.")
    if len(first.cells) > 1 and all(line.has_data for line in rest):
        raise first.refuse("may be a heading. Begin it with #, or else end it with {}.")
