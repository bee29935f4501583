"""A graph from a file."""

from dominosweep.jobs.games.cli.edge_list import Graph, parse_edge_list
from dominosweep.pipeline.errors import note
from dominosweep.pipeline.files.text_file import read_with

_MOST_REMARKS = 5


def read_graph(name: str) -> Graph:
    """The edge list in a file, or in standard input for `-`. It notes what it had to decide."""
    graph = read_with(parse_edge_list, name)
    for remark in graph.remarks[:_MOST_REMARKS]:
        note(remark)
    return graph
