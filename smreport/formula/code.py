"""Reads the Python inside a formula."""

import ast
from collections.abc import Callable, Container
from functools import lru_cache


@lru_cache(4096)
def parse(code: str) -> ast.expr | None:
    """Parse a factor's code, or return None if it is not Python. `a b` is read as Q("a b")."""
    pieces = code.split("`")
    pieces[1::2] = [f"Q({name!r})" for name in pieces[1::2]]  # those between backticks
    try:
        return ast.parse("".join(pieces), mode="eval").body
    except SyntaxError:
        return None


def variable_name(node: ast.AST | None) -> str | None:
    """Return the name if the node is a bare variable, as x and Q("x") are."""
    match node:
        case (
            ast.Name(id=name)
            | ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))])
        ):
            return name
    return None


def as_power(node: ast.expr) -> tuple[ast.expr, int] | None:
    """Return the base and exponent if the node is a whole power, however that is spelt."""
    match node:
        case (
            ast.BinOp(left=base, op=ast.Pow(), right=ast.Constant(value=exponent))
            | ast.Call(
                func=ast.Attribute(attr="power" | "pow") | ast.Name(id="pow"),
                args=[base, ast.Constant(value=exponent)],
            )
            | ast.Call(func=ast.Attribute(value=base, attr="pow"), args=[ast.Constant(exponent)])
        ) if isinstance(exponent, int | float) and exponent % 1 == 0:
            return base, int(exponent)
        case ast.Call(func=ast.Attribute(attr="square"), args=[base]):
            return base, 2
    return None


def exponent_of(code: str, name: str) -> int | None:
    """Return the exponent if a factor is a whole power of this variable, as I(x**2) is."""
    node = parse(code)
    match node:
        case ast.Call(func=ast.Name(id="I"), args=[inner]):
            node = inner
    power = None if node is None else as_power(node)
    if power is None:
        return None
    base, exponent = power
    return exponent if variable_name(base) == name and exponent > 0 else None


def variables_in(code: str, known: Container[str]) -> tuple[str, ...]:
    """Return the `known` names that the code uses.

    If it uses none, its variables came from the caller's scope, so return every name that is not
    a function or a function's module.
    """
    tree = parse(code)
    if tree is None:
        return ()
    nodes = list(ast.walk(tree))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    modules = [function.value for function in functions if isinstance(function, ast.Attribute)]
    in_data = []
    in_scope = []
    for node in nodes:
        name = variable_name(node)
        if not name or node in functions:
            continue
        if name in known:
            in_data.append(name)
        elif node not in modules:
            in_scope.append(name)
    return tuple(dict.fromkeys(in_data or in_scope))


def _is_literal(node: ast.expr) -> bool:
    """Say whether the node is written with numbers alone, as -1 and 10 ** 2 are."""
    return not any(isinstance(part, ast.Name) for part in ast.walk(node))


def bases_of(node: ast.expr, is_number: Callable[[ast.expr], bool] = _is_literal) -> list[ast.expr]:
    """List the factors of a product, without those that are numbers: x**2 / 100 gives x and x."""
    if is_number(node):
        return []
    if power := as_power(node):
        base, exponent = power
        if exponent > 0:
            return bases_of(base, is_number) * exponent
    match node:
        case (
            ast.Call(func=ast.Name(id="I"), args=[inner])
            | ast.UnaryOp(op=ast.USub(), operand=inner)
        ):
            return bases_of(inner, is_number)
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return bases_of(left, is_number) + bases_of(right, is_number)
        case ast.BinOp(left=left, op=ast.Div(), right=right) if is_number(right):
            return bases_of(left, is_number)
    return [node]


def may_be_product(node: ast.expr) -> bool:
    """Say whether the code has a product or a power anywhere in it."""
    return any(len(bases_of(part)) > 1 for part in ast.walk(node) if isinstance(part, ast.expr))


def _without_c(node: ast.expr) -> str:
    """Return the node's code without any C(...) around it."""
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[inner, *_]):
            return _without_c(inner)
    return variable_name(node) or ast.unparse(node)


def multiplicands(code: str) -> list[str]:
    """List what the code is a product of: I(x * z ** 2) gives x, z and z."""
    tree = parse(code)
    if tree is None:
        return [code]
    return [_without_c(base) for base in bases_of(tree)]
