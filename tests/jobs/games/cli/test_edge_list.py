import networkx as nx
import pytest

from dominosweep.jobs.games.cli.edge_list import parse_edge_list
from dominosweep.jobs.games.cli.graph_file import read_graph
from dominosweep.pipeline.errors import BadInput


@pytest.mark.parametrize("delimiter", [" ", ",", "\t", ";"])
@pytest.mark.parametrize("data", [True, False, ["weight"]])
def test_what_networkx_writes_is_read(tmp_path, delimiter, data):
    for graph in (nx.karate_club_graph(), nx.les_miserables_graph(), nx.grid_2d_graph(2, 3)):
        nx.set_edge_attributes(graph, "#fff, {a}", "colour")
        nx.write_edgelist(graph, tmp_path / "edges", delimiter=delimiter, data=data)
        expected = [tuple(v if type(v) is int else str(v) for v in edge) for edge in graph.edges]
        assert read_graph(str(tmp_path / "edges")).edges == expected


@pytest.mark.parametrize(
    "text",
    [
        "\n# A path\n0 1  # The first edge\n\n1 -2",
        'sep=;\n"Source";"Target";"Type"\n"0";"1";"Directed";;\n;;\n"1";"-2";"Directed"\n',
        ",target,weight,source\n0,1,,0\n1,-2,heavy,1\n",
        "0 -> 1\n1 \u2192 \u22122\n",
        "0\u00a01\n\u201c1\u201d, \u201c-2\u201d\u00a0\n",
        "0 1 0.5\n1 -2 1e-3\n",
    ],
)
def test_other_ways_to_write_a_graph_give_the_same_one(text):
    assert parse_edge_list(text)[:2] == ([0, 1, -2], [(0, 1), (1, -2)])


def test_names_may_hold_spaces_and_stand_alone():
    for text in ('"New York" Rome\nOslo', "New York\tRome\t{}\nOslo", "New York,Rome\nOslo,"):
        assert parse_edge_list(text)[:2] == (["New York", "Rome", "Oslo"], [("New York", "Rome")])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "no edges"),
        ("My graph\n0 1\n1 2", "line 1: 'My graph' may be a heading"),
        ("My graph\na b {}\nb c {}", "may be a heading"),
        ("0 1 2\n1 2\n2", "line 2: '1 2' has 2 columns"),
        ("New York Rome {}", "more than two names"),
        ("0 1, 1 2", "more than two names"),
        ("source,target\n0,1,2", "does not fit the columns"),
        ("0,1\n#REF!,2", "line 2: .* has a spreadsheet's #REF!"),
        ("0-1\n1-2", "may be an edge or a vertex"),
        ("(0, 1)\n(1, 2)", "may be an edge or a vertex"),
        ("0 1 {}\n2 {}", "may be an edge or a vertex"),
        ("[[0, 1], [1, 2]]", "is not an edge"),
        ("1 2\n01 3", "has 01, but 1 came before"),
    ],
)
def test_what_could_be_misread_is_refused(text, message):
    with pytest.raises(BadInput, match=message):
        parse_edge_list(text)


def test_what_may_be_a_slip_is_remarked_on():
    assert parse_edge_list("Zo\u00eb a\nZoe\u0308 b").vertices == ["Zo\u00eb", "a", "b"]
    assert parse_edge_list("ann bob\nBob cy").remarks == ["Read 'bob' and 'Bob' as two vertices."]
    assert "'NaN' as a vertex, though" in parse_edge_list("0,1\n1,2\n2,NaN").remarks[0]
    assert "If it gives sizes" in parse_edge_list("3 2\n0 1\n1 2").remarks[0]
