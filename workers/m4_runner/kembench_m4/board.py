"""Which board is on the bench, and which probe leads to it."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import Field, PositiveFloat, ValidationError, model_validator

from kembench_core.errors import InputError, describe_faults, unknown_name
from kembench_core.vocabulary.manifest import Strict

USB_DEVICES = Path("/sys/bus/usb/devices")

_BUILT_IN = Path(__file__).parent / "boards"
_VENDOR = 0x0483
_PRODUCTS = {0x3744, 0x3748, 0x374B, 0x374D, 0x374E, 0x374F, *range(0x3752, 0x3756), 0x3757}
_BINARY_SERIAL_LENGTH = 12


class Board(Strict):
    """A file of boards/ explains the fields."""

    name: str = Field(min_length=1)
    openocd: tuple[str, ...]
    clock_mhz: PositiveFloat
    call_timeout: PositiveFloat = 60
    ram_kib: int = Field(112, ge=16, le=640)
    flash_kib: int = Field(1024, ge=16, le=2048)
    device_id: int
    other_device_ids: tuple[int, ...] = ()
    device_id_register: int
    flash_control_register: int
    wait_state_mask: int
    clock_register: int

    @model_validator(mode="after")
    def _counter_cannot_wrap(self) -> Self:
        limit = 0.9 * (1 << 32) / (self.clock_mhz * 1e6)  # an RC oscillator may run fast
        if self.call_timeout > limit:
            raise ValueError(f"call_timeout is over {limit:.0f} s, where the counter may wrap")
        return self


def built_in_boards() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.toml"))


def load_board(name_or_path: str) -> Board:
    path = Path(name_or_path)
    if path.suffix.lower() != ".toml":
        if name_or_path.lower() not in built_in_boards():
            raise unknown_name("board", name_or_path, built_in_boards())
        path = _BUILT_IN / f"{name_or_path.lower()}.toml"
    try:
        return Board.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise InputError(f"{path}: {describe_faults(error.errors())}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def attached_probes() -> list[str]:
    """Give each ST-Link's serial as OpenOCD takes it, or "unknown" if it cannot be read."""
    serials = []
    for device in sorted(USB_DEVICES.glob("*")):
        with suppress(OSError, ValueError):
            vendor, product = (int((device / n).read_text(), 16) for n in ("idVendor", "idProduct"))
            if vendor == _VENDOR and product in _PRODUCTS:
                serials.append(_serial(device / "serial"))
    return serials


def _serial(file: Path) -> str:
    """Read a serial. An old ST-Link has 12 raw bytes, which OpenOCD compares in hexadecimal."""
    text = file.read_bytes().decode(errors="replace").removesuffix("\n") if file.exists() else ""
    if len(text) == _BINARY_SERIAL_LENGTH:
        return "".join(f"{ord(character) & 0xFF:02X}" for character in text)
    return text if text.isascii() and text.isalnum() else "unknown"
