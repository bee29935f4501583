"""Python source as text that ignores comments, docstrings, layout and the version of Python."""

import ast
import dis
import linecache
import warnings
from collections.abc import Collection, Iterator
from functools import lru_cache
from types import CodeType

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_SCRIPT_ONLY = ("__name__ == '__main__'", "'__main__' == __name__")


@lru_cache(maxsize=128)
def module_syntax(source: str | bytes) -> str:
    """All that a module does when it is imported."""
    return _written(_imported_statements(source))


def top_level_syntax(source: str, used: Collection[str]) -> str:
    """The statements that may matter to functions that read the global names `used`.

    Those are all but imports, definitions and assignments to other names, and also the
    definitions and assignments that these statements themselves read.
    """
    statements = [s for s in _imported_statements(source) if not isinstance(s, _IMPORTS)]
    pending = [
        each
        for each in statements
        if not isinstance(each, _DEFINITIONS)
        and (not (names := _names_bound(each)) or not names.isdisjoint(used))
    ]
    counted = set(pending)
    while pending:
        read = {node.id for node in ast.walk(pending.pop()) if isinstance(node, ast.Name)}
        found = [each for each in statements if each not in counted and read & _names_bound(each)]
        counted.update(found)
        pending += found
    return _written([each for each in statements if each in counted])


def _names_bound(statement: ast.stmt) -> set[str]:
    """The names that a definition or assignment binds; none if the statement does more."""
    if isinstance(statement, _DEFINITIONS):
        return {statement.name}
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return set()
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    names = [each.id for each in targets if isinstance(each, ast.Name)]
    return set(names) if len(names) == len(targets) else set()


def function_syntax(code: CodeType) -> str | None:
    """A function's argument names and body, or None if the source that made it is not at hand."""
    linecache.checkcache(code.co_filename)
    nodes, compiled = _functions_in("".join(linecache.getlines(code.co_filename)))
    # A file may have been edited since it was imported. A notebook's cell cannot.
    is_cell = linecache.cache.get(code.co_filename, (0, 0))[1:2] == (None,)
    if not (is_cell or code in compiled):
        return None
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    ]
    found = [
        node
        for node in nodes
        if getattr(node, "name", "<lambda>") == code.co_name
        and _first_line(node) == code.co_firstlineno
        and (not isinstance(node, ast.Lambda) or all(_within(span, node.body) for span in spans))
    ]
    if not found or (len(found) > 1 and not spans):
        return None
    node = found[-1]  # Of lambdas within lambdas, the innermost.
    return _written(
        [[each.arg for each in ast.walk(node.args) if type(each) is ast.arg], node.body]
    )


def instructions(code: CodeType) -> list[tuple[str, object]]:
    """A function without source: its bytecode, less what only marks lines. Jumps are renumbered."""
    steps = [s for s in dis.get_instructions(code) if s.opname not in ("NOP", "EXTENDED_ARG")]

    def argument(step: dis.Instruction) -> object:
        if step.opcode in dis.hasjrel:
            return sum(each.offset < step.argval for each in steps)
        return step.argval

    return [(step.opname, argument(step)) for step in steps]


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """A code object, and those of the functions, classes and comprehensions within it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


@lru_cache(maxsize=32)
def _functions_in(
    source: str,
) -> tuple[list[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda], set[CodeType]]:
    try:
        with warnings.catch_warnings(action="ignore"):  # The import has shown them.
            tree = ast.parse(source)
            compiled = compile(tree, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except (SyntaxError, ValueError):
        return [], set()
    nodes = [node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)]
    return nodes, set(nested_code(compiled))


def _first_line(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])


def _within(span: tuple[tuple[int, int], tuple[int, int]], node: ast.expr) -> bool:
    end = (node.end_lineno or 0, node.end_col_offset or 0)
    return (node.lineno, node.col_offset) <= span[0] and span[1] <= end


def _imported_statements(source: str | bytes) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(source).body
    except (SyntaxError, ValueError):  # It is never imported, or is an extension module.
        return [ast.Expr(ast.Constant(source if isinstance(source, bytes) else source.encode()))]
    return [
        inner
        for each in statements
        for inner in (
            each.orelse
            if isinstance(each, ast.If) and ast.unparse(each.test) in _SCRIPT_ONLY
            else [each]
        )
    ]


def _written(value: object) -> str:
    """Like `ast.dump`, which differs between versions of Python in the empty fields it shows."""
    if isinstance(value, ast.Constant):
        return hex(value.value) if type(value.value) is int else ascii(value.value)
    if isinstance(value, ast.AST):
        fields = [(name, each) for name, each in ast.iter_fields(value) if each not in (None, [])]
        return f"{type(value).__name__}({','.join(f'{k}={_written(v)}' for k, v in fields)})"
    if isinstance(value, list):
        return f"[{','.join(_written(each) for each in value if not _is_docstring(each))}]"
    return ascii(value)


def _is_docstring(node: object) -> bool:
    return (
        isinstance(node, ast.Expr)
        and isinstance(node.value, ast.Constant)
        and isinstance(node.value.value, str)
    )
