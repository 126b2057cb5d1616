from typing import Literal

Role = Literal["read", "submit", "worker", "admin"]

_INCLUDES: dict[Role, set[Role]] = {
    "read": {"read"},
    "submit": {"read", "submit"},
    "worker": {"worker"},
    "admin": {"read", "submit", "worker", "admin"},
}


def includes(held: Role, needed: Role) -> bool:
    return needed in _INCLUDES[held]
