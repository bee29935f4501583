import argparse
import collections
import dataclasses
import enum
import linecache
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dominosweep
from dominosweep.pipeline.jobcode import loading
from dominosweep.pipeline.jobcode.fingerprint import Fingerprint


def digest(value):
    return Fingerprint().of(value)


ATOMS = st.sampled_from([None, True, 0, 1, 12, 0.0, -0.0, 1.0, 1.02, "", "1", "12", b"1", 10**30])
VALUES = st.recursive(
    ATOMS | st.frozensets(st.integers(0, 3)).map(lambda each: frozenset(sorted(each))),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(ATOMS, inner),
    max_leaves=5,
)


@settings(max_examples=40)
@given(st.lists(VALUES, min_size=10, max_size=30))
def test_values_have_the_same_digest_only_if_they_are_the_same(values):
    pairs = {(repr(value), digest(value)) for value in values}
    assert len(pairs) == len(dict(pairs)) == len({each for _, each in pairs})


def test_values_that_a_careless_encoding_confuses_differ():
    a, b, point = [1], [2], dataclasses.make_dataclass("Point", ["x"])
    values = [
        *([a, b, a, a], [a, b, b, b], [1.0, 23.0], [1.02, 3.0], {1, 2}, [1, 2], {1: 2}, [(1, 2)]),
        *(np.zeros(2, np.int64), np.zeros(2), np.zeros((1, 2)), np.int8(0), np.uint8(0)),
        *(np.ma.array([1], mask=[0]), np.ma.array([1], mask=[1]), Fraction(1, 2), Fraction(1, 3)),
        *(collections.defaultdict(int), collections.defaultdict(list), collections.deque([1])),
        *(argparse.Namespace(x=1), argparse.Namespace(x=2), point(1), point(2), np.sin, np.cos),
        *(range(3), range(4), list(range(99)), [*range(98), 98.0], 7**9000, 7**9001, min, max),
        *(np.vectorize(lambda x: x), np.vectorize(lambda x: -x), "ab".upper, "ac".upper),
    ]
    assert len(set(map(digest, values))) == len(values)


def test_deep_and_circular_values_have_digests():
    def ring(last):
        first = node = []
        for _ in range(5000):
            node.append(node := [])
        node += [last, first]
        return first

    assert digest(ring(1)) == digest(ring(1)) != digest(ring(2))


SOURCE = """
import dataclasses, functools, pathlib, random, dominosweep
HERE = pathlib.Path(__file__).parent
WORDS = {"cat", "dog", "owl"}
random.seed(1)

@dataclasses.dataclass
class Box:
    side: int = 2
    @property
    def area(self): return self.side ** 2

@functools.cache
def helper(n, step=1):
    if n > 3: return n + step
    return Box().area

def figures(params, groups): return {"answer": 1}

@dominosweep.function_job(size=lambda limit: limit * 2, columns={"x": int}, figures=figures)
def job(n, limit: int = 4):
    return helper(n) + len(WORDS) + (HERE / "a").exists()
"""
EDITS = [
    ("n + step", "n - step"),
    ("step=1", "step=2"),
    ("side: int = 2", "side: int = 3"),
    ("** 2", "** 3"),
    ('"owl"', '"emu"'),
    ("limit * 2", "limit * 3"),
    ('{"x": int}', '{"x": "int32"}'),
]
NO_EDITS = [
    ("\nimport", "# A comment.\n\n\nimport"),
    ("    return helper", '    """A docstring."""\n    return helper'),
    ("if n > 3: return n + step", "if (n >\n 3):\n        return n + step  # Why."),
    ('"answer": 1', '"answer": 2'),
    ("def figures", "import math\nUNUSED = 1\ndef other(): 0\ndef figures"),
    (".exists()", ".exists()\nif __name__ == '__main__':\n    print(job)"),
]


def in_a_file(source, folder):
    folder.mkdir()
    (folder / "mine.py").write_text(source)
    return loading.load(str(folder / "mine.py")).code


def in_a_notebook(source, folder):
    name = f"<cell {folder.name}>"
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    return at_a_prompt(source, folder, name)


def at_a_prompt(source, folder, name="<stdin>"):
    scope = {"__name__": "__main__", "__file__": "mine.py"}
    exec(compile(source, name, "exec"), scope)
    return Fingerprint().of_job(scope["job"])


@pytest.mark.parametrize("code", [in_a_file, in_a_notebook, at_a_prompt])
def test_edits_change_a_jobs_digest_and_comments_and_layout_do_not(code, tmp_path):
    original = code(SOURCE, tmp_path / "original")
    for number, edit in enumerate([*EDITS, *NO_EDITS]):
        assert edit[0] in SOURCE
        edited = code(SOURCE.replace(*edit), tmp_path / str(number))
        assert (edited != original) == (edit in EDITS), edit


def test_a_files_top_level_statements_count(tmp_path):
    edited = SOURCE.replace("seed(1)", "seed(2)")
    assert in_a_file(edited, tmp_path / "a") != in_a_file(SOURCE, tmp_path / "b")


def test_a_digest_is_fixed_for_every_process_python_and_release(tmp_path):
    """If this digest changes, users' stored runs are refused: mend the change, not the test."""
    assert in_a_file(SOURCE, tmp_path / "a") == "digest c7b5973632c43d07f3a262f073210efe"
    extension = "import dominosweep\n@dominosweep.extend('boards', columns={'x': int})\n"
    source = f"{extension}def mine(cells): return dominosweep.count_tilings('O' * cells)"
    assert in_a_file(source, tmp_path / "b") == "digest 8a2d03ad9fd893e78560e3caa0da1358"
    versioned = source.replace("columns=", "version=3, columns=")
    assert in_a_file(versioned, tmp_path / "c") == "version 3 on boards 1"


def test_a_value_set_in_an_imported_module_counts(tmp_path, monkeypatch):
    (tmp_path / "settings_of_mine.py").write_text("FACTOR = 1")
    monkeypatch.syspath_prepend(tmp_path)
    module = __import__("settings_of_mine")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    before = digest(function := lambda n: n * module.FACTOR)
    module.FACTOR = 2
    assert digest(function) != before


def job_that(definitions, result):
    modules = "dataclasses, decimal, dominosweep, enum, functools, logging, numba, pydantic, typing"
    decorator = "@dominosweep.function_job(size=1, columns={'x': int})"
    return f"import {modules}\n{definitions}\n{decorator}\ndef job(n): return {result}"


@pytest.mark.parametrize(
    "definitions",
    [
        "class C: model_size = $",
        "class C(pydantic.BaseModel): k: int = $",
        "class C(enum.Enum): A = $",
        "class C:\n def __new__(kind): return $",
        "class C:\n @functools.cache\n def __call__(self): return $",
        "class C: k = property(len, lambda self, k: $)",
        "class M(type): k = $\nclass C(metaclass=M): pass",
        "@dataclasses.dataclass\nclass C: k: int = dataclasses.field(compare=$ == 1)",
        "C = numba.njit(locals={'k': [numba.int8, numba.int64][$]})(lambda: 0)",
        "C = functools.singledispatch(lambda k: 0)\n@C.register\ndef _(k: int): return $",
        "__K = $\ndef C(): return __K",
    ],
)
def test_an_edit_to_a_class_or_a_decorated_helper_counts(definitions, tmp_path):
    sources = [job_that(definitions.replace("$", digit), "C") for digit in "01"]
    assert len({at_a_prompt(source, tmp_path) for source in sources}) == 2


@pytest.mark.parametrize(
    "statements",
    ["DIGITS = 3$\ndecimal.Context().prec = DIGITS", "def set_up(): abs($)\nset_up()"],
)
def test_what_a_files_top_level_statements_read_counts(statements, tmp_path):
    codes = {in_a_file(job_that(statements.replace("$", n), "n"), tmp_path / n) for n in "01"}
    assert len(codes) == 2


def test_a_modules_name_and_the_state_of_a_librarys_generator_do_not_count(tmp_path):
    definitions = (
        "from random import randrange\nfrom numpy.random import rand\nrandrange(9), rand()\n"
        "LOG, T = logging.getLogger(__name__), typing.TypeVar('T')"
    )
    source = job_that(definitions, "randrange, rand, LOG, T")
    assert in_a_file(source, tmp_path / "a") == in_a_file(f"{source}  # Why.", tmp_path / "b")


def test_looking_at_a_graph_does_not_change_its_digest():
    before = digest(graph := nx.path_graph(3))
    assert len(graph.edges) == 2
    assert digest(graph) == before != digest(nx.path_graph(4))


def test_the_digest_of_an_enums_member_is_the_same_whichever_is_met_first():
    sides, fingerprint = enum.Enum("Side", "LEFT RIGHT", module="__main__"), Fingerprint()
    assert fingerprint.of(sides.LEFT) != fingerprint.of(sides.RIGHT) == digest(sides.RIGHT)


def test_an_edit_to_a_jobs_own_from_input_counts():
    job = dominosweep.row_job(columns={"x": int}, name="mine")(lambda n: n)
    jobs = [dataclasses.replace(job, from_input=each) for each in (lambda j: j, lambda j: None)]
    assert len(set(map(digest, jobs))) == 2
