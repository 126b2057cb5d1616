"""Tells values apart and sorts them into groups, both in the order in which they first occur."""

from collections.abc import Iterable
from typing import TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


def unique(values: Iterable[Value]) -> list[Value]:
    return list(dict.fromkeys(values))


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups: dict[Key, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
