"""Tells values apart, groups them in the order of first occurrence, and finds a Pareto front."""

from collections.abc import Iterable
from operator import le
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")
Costs = tuple[float, ...]


def unique(values: Iterable[Value]) -> list[Value]:
    return list(dict.fromkeys(values))


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def is_on_front(own: Costs, every: Iterable[Costs]) -> bool:
    """Say whether no other is as cheap in all respects, and cheaper in one."""
    return not any(other != own and all(map(le, other, own)) for other in every)
