"""Reads the prototypes of a C file, with the macros and types that its own headers give them.

This is no whole preprocessor. The compiler later confirms each size that was read here.
"""

import operator
import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import tree_sitter_c
from tree_sitter import Language, Node, Parser

from kembench_core.errors import InputError
from kembench_core.vocabulary.signatures import RESULT, Argument, Signature

_C = Language(tree_sitter_c.language())
_MOST_STEPS, _LARGEST = 20_000, 1 << 64
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv},
    **{"%": operator.mod, "<<": lambda a, b: a << min(b, 64), ">>": operator.rshift},
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge, "&&": lambda a, b: a and b, "||": lambda a, b: a or b},
}
_TYPES = {
    **{f"{u}int{n}_t": (f"{u}int{n}_t", 1) for u in ("", "u") for n in (8, 16, 32, 64)},
    **{f"__m{bits}i": ("int16_t", bits // 16) for bits in (128, 256, 512)},
    **{"size_t": ("unsigned long", 1), "void": ("uint8_t", 1)},
}
"""Each as a type of integer and a count."""
_KEYWORDS = (("char", 8), ("short", 16), ("long long", 64), ("int", 32), ("signed", 32))


def _text(node: Node | None) -> str:
    return node.text.decode("latin-1") if node and node.text else ""


def _part(node: Node | None, field: str) -> Node | None:
    return node and node.child_by_field_name(field)


def _chain(declarator: Node | None) -> list[Node]:
    """List the pointers, arrays and calls around a name, and then that name."""
    return [declarator, *_chain(_part(declarator, "declarator"))] if declarator else []


@contextmanager
def _refusing_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError("A macro, a type or a declaration nests too deeply.") from None


def _parse(text: bytes) -> Node:
    return Parser(_C).parse(text).root_node


@dataclass
class Unit:
    """What one C file declares, with the files that it includes."""

    files: Mapping[str, bytes]
    macros: dict[str, str] = field(default_factory=dict)
    functions: dict[str, Node] = field(default_factory=dict)
    """The declaration of each, and in the end its definition."""
    _types: dict[str, Node] = field(default_factory=dict)
    _read: set[str] = field(default_factory=set)
    _steps: int = 0
    """They are counted, since macros and types can nest to any size."""

    @_refusing_depth()
    def read(self, name: str) -> "Unit":
        self._read.add(name)
        self._walk(_parse(self.files[name]).children, name)
        return self

    def _walk(self, nodes: Iterable[Node], file: str) -> None:
        for node in nodes:
            part, kind = node.child_by_field_name, node.type
            if kind == "preproc_def":
                self.macros[_text(part("name"))] = _text(part("value"))
            elif kind == "preproc_include":
                self._include(_text(part("path"))[1:-1], file)
            elif kind.startswith(("preproc_if", "preproc_el", "ERROR")):
                other = part("alternative")
                taken = [child for child in node.children if child != other]
                self._walk(taken if self._holds(node) else filter(None, [other]), file)
            elif kind == "type_definition":
                name = (_chain(part("declarator")) or [node])[-1]
                self._types[_text(name)] = node
            elif kind == "struct_specifier" and part("body"):
                self._types[f"struct {_text(part('name'))}"] = node
            elif kind in ("function_definition", "declaration"):
                *around, name = _chain(part("declarator")) or [node]
                if around and around[-1].type == "function_declarator":
                    self.functions[_text(name)] = node

    def _include(self, path: str, file: str) -> None:
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(file), path))
        others = (name for name in self.files if f"/{name}".endswith(f"/{path}"))
        if (name := beside if beside in self.files else next(others, "")) not in {"", *self._read}:
            self.read(name)

    def _holds(self, node: Node) -> bool:
        if name := _part(node, "name"):
            return (_text(name) in self.macros) != _text(node.children[0]).endswith("ndef")
        condition = _part(node, "condition")
        return not condition or bool(self._value(condition))

    def _value(self, node: Node | None) -> int | None:
        """Work out an integer expression, if it is a plain one."""
        self._steps += 1
        if not node or self._steps > _MOST_STEPS:
            return None
        text, sign = _text(node), _text(_part(node, "operator"))
        if node.type == "preproc_defined":
            return _text(node.named_children[0]) in self.macros
        if node.type == "identifier" and text in self.macros:
            # It stays out of the table meanwhile, since it may refer to itself.
            expansion = _parse(f"int x = ({(body := self.macros.pop(text))}\n);".encode("latin-1"))
            value = self._value(_part(_part(expansion.children[0], "declarator"), "value"))
            self.macros[text] = body if value is None else str(value)
            return value
        values = [self._value(n) for n in node.named_children if n.type != "comment"]
        try:
            if node.type == "number_literal":
                return int(text.rstrip("uUlL"), 0)
            if node.type == "parenthesized_expression" or sign == "!":
                return not values[0] if sign else values[0]
            if sign in ("&&", "||") or None not in values:
                left, right = (value or 0 for value in values)
                return min(_OPERATORS[sign](left, right), _LARGEST)
        except (ValueError, LookupError, ZeroDivisionError):
            pass
        return None

    def _count(self, declarator: Node | None) -> int | None:
        """Multiply the lengths of a declarator's arrays. It gives None if one is not known."""
        count = 1
        for array in (one for one in _chain(declarator) if one.type.endswith("array_declarator")):
            count *= self._value(_part(array, "size")) or 0
        return count if count > 0 else None

    def _elements(self, node: Node | None) -> tuple[str, int]:
        """Read a type as an array of one type of integer. Of a union, the first member counts."""
        text, self._steps = " ".join(_text(node).split()), self._steps + 1
        if text in _TYPES:
            return _TYPES[text]
        if node and node.type in ("primitive_type", "sized_type_specifier"):
            prefix = "u" * ("unsigned" in text or text == "char")
            if "long" in text and "long long" not in text:
                return "unsigned long" if prefix else "long", 1
            if bits := next((bits for word, bits in _KEYWORDS if word in text), None):
                return f"{prefix}int{bits}_t", 1
        members = self._members(node) if node and self._steps < _MOST_STEPS else []
        kinds, counts = set[str](), list[int]()
        for member in members:
            kind, count = self._elements(_part(member, "type"))
            kinds.add(kind)
            for one in member.children_by_field_name("declarator"):
                is_pointer = "*" in _text(one).split("[")[0]
                counts.append(0 if is_pointer else count * (self._count(one) or 0))
        if len(kinds) != 1 or not min(counts, default=0):
            raise InputError(f"the type {text[:60]} is not an integer, or an array of one kind")
        return kinds.pop(), sum(counts)

    def _members(self, node: Node) -> list[Node]:
        named = self._types.get(" ".join(_text(node).split()))
        if named and node.type == "type_identifier":
            return [named]
        body = _part(node, "body") or _part(named, "body")
        members = [one for one in body.children if one.type == "field_declaration"] if body else []
        return members[:1] if node.type == "union_specifier" else members

    def _arguments(self, parameters: Node) -> Iterator[Argument]:
        for number, one in enumerate(parameters.named_children, 1):
            kind, chain = _part(one, "type"), _chain(_part(one, "declarator"))
            if one.type == "comment" or _text(one) == "void":
                continue
            name = _text(chain[-1]) if chain and chain[-1].type == "identifier" else f"arg{number}"
            element, count = self._elements(kind)
            around = [part for part in chain if part.type != "identifier"]
            arrays = [part for part in around if part.type.endswith("array_declarator")]
            if around[1:] and around != arrays:
                raise InputError(f"{name} is a pointer to a pointer or to a function")
            if not around and count == 1:
                yield Argument(name=name, type=element, role="value")
                continue
            # A pointer to a structure means one of them, and a pointer to an integer says nothing.
            is_one = count > 1 and _text(kind) not in _TYPES
            many = self._count(chain[0]) if arrays else 1 if is_one else None
            lengths = (f" * ({_text(_part(array, 'size'))})" for array in arrays)
            is_const = any(_text(part) == "const" for part in one.children)
            yield Argument(
                name=name,
                type=element,
                role="input" if is_const else "output",
                length=many and many * count,
                size=f"sizeof({_text(kind)}){''.join(lengths)}" if many else "",
            )

    @_refusing_depth()
    def signature(self, name: str) -> Signature:
        """Raise `InputError`, with the end of a sentence, if kembench cannot call the function."""
        kind = _part(self.functions[name], "type")
        *pointers, call, _ = _chain(_part(self.functions[name], "declarator"))
        arguments = list(self._arguments(_part(call, "parameters") or call))
        if _text(kind) != "void" and not pointers:
            element, count = self._elements(kind)
            if count > 1:
                raise InputError("it returns a structure or a vector")
            arguments.append(Argument(name=RESULT, type=element, role="result"))
        if not (signature := Signature(arguments=tuple(arguments))).outputs:
            raise InputError("it returns no integer, and has no pointer to write through")
        if not signature.inputs:
            raise InputError("it takes no argument")
        return signature

    def defined(self, file: str) -> list[str]:
        """Name the functions whose bodies are in this file."""
        bodies = (n for n, node in self.functions.items() if node.type == "function_definition")
        return [n for n in bodies if (self.functions[n].text or b"") in self.files[file]]
