"""Reads the Python inside a formula."""

import ast
from collections.abc import Container
from functools import lru_cache


@lru_cache(4096)
def parse(code: str) -> ast.expr | None:
    """None for a name that is not Python. formulaic's `a b` is read as Q("a b")."""
    pieces = code.split("`")
    pieces[1::2] = [f"Q({name!r})" for name in pieces[1::2]]
    try:
        return ast.parse("".join(pieces), mode="eval").body
    except SyntaxError:
        return None


def variable_name(node: ast.AST | None) -> str | None:
    match node:
        case (
            ast.Name(id=name)
            | ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))])
        ):
            return name
    return None


def as_power(node: ast.expr) -> tuple[ast.expr, int] | None:
    """The base and the whole exponent, however the power is spelt."""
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


def variables_in(code: str, known: Container[str]) -> tuple[str, ...]:
    """The `known` names that the code uses; with none, those from the caller's own scope."""
    tree = parse(code)
    nodes = [] if tree is None else list(ast.walk(tree))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    named = {
        node: name for node in nodes if node not in functions and (name := variable_name(node))
    }
    modules = [function.value for function in functions if isinstance(function, ast.Attribute)]
    found = [name for name in named.values() if name in known]
    return tuple(dict.fromkeys(found or (n for node, n in named.items() if node not in modules)))


def monomial(node: ast.expr) -> tuple[float, list[ast.expr]]:
    """A number, and the expressions that it multiplies: x**2 / 100 is 0.01 times x and x."""
    if (power := as_power(node)) and power[1] > 0:
        number, bases = monomial(power[0])
        return number ** power[1], bases * power[1]
    match node:
        case ast.Call(func=ast.Name(id="I"), args=[inner]):
            return monomial(inner)
        case ast.Constant(value=int(number) | float(number)):
            return number, []
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            (first, some), (second, others) = monomial(left), monomial(right)
            return first * second, some + others
        case ast.BinOp(left=left, op=ast.Div(), right=ast.Constant(value=int(by) | float(by))):
            number, bases = monomial(left)
            return number / by, bases
    return 1, [node]


def _without_c(node: ast.expr) -> str:
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[inner, *_]):
            return _without_c(inner)
    return variable_name(node) or ast.unparse(node)


def multiplicands(code: str) -> list[str]:
    """List what the code is a product of: I(x * z ** 2) gives x, z and z."""
    tree = parse(code)
    if tree is None:
        return [code]
    _, bases = monomial(tree)
    return [_without_c(base) for base in bases]
