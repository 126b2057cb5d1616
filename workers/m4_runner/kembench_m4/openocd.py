"""A board behind OpenOCD, as a `Core`. A fault of the bench says nothing against the code.

OpenOCD's Tcl server has no authentication, so it listens on no port: it talks over its standard
input and output. It then also ends when this process dies, which frees the probe.
"""

import shutil
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager

from kembench_core.errors import HostFault
from kembench_m4.board import Board
from kembench_m4.image import FLASH, Image
from kembench_worker.control import Control
from kembench_worker.harness.protocol import ChannelClosed
from kembench_worker.host.openocd import OPENOCD as OPENOCD
from kembench_worker.sandbox.process import PipeChannel, converse

PHYSICAL_ADAPTERS = {"hla", "st-link", "cmsis-dap", "jlink", "ftdi"}
"""Any other adapter may lead to a simulator."""

_COMMAND_SECONDS, _FLASH_SECONDS = 20, 600
_CPUID, _CORTEX_M4 = 0xE000ED00, 0xC24
_END = b"\x1a"
_LOST = "The connection to the board was lost. Check its cable and its power."
# A failed command can answer with nothing, just like one that worked. So each reply starts with
# its verdict, and with its length in eight digits.
_ANSWER = (
    "proc answer {script} {set failed [catch {uplevel #0 $script} text]; "
    'format "%d%08d%s" [expr {$failed != 0}] [string bytelength $text] $text}'
)


class OpenOcd:
    def __init__(self, channel: PipeChannel, board: Board, image: Image, probe: str) -> None:
        self._channel, self.board, self._image = channel, board, image
        unreachable = f"Cannot reach a {board.name} through the {probe}."
        self.adapter = self._ask("reset halt; adapter name", unreachable).strip()
        self.is_physical = self.adapter in PHYSICAL_ADAPTERS
        found = self.read_word(board.device_id_register) & 0xFFF
        is_m4 = self.read_word(_CPUID) >> 4 & 0xFFF == _CORTEX_M4
        if found != board.device_id and not (is_m4 and found in board.other_device_ids):
            raise HostFault(
                f"The {probe} leads to a chip with the device ID {found:#x}, "
                f"but a {board.name} has {board.device_id:#x}."
            )

    def flash(self) -> None:
        """Unlike `program`, this never runs `reset init`, which sets flash wait states."""
        where = f"{self._image.binary.name} {FLASH.start:#x} bin"
        failure = "Writing the firmware to flash failed."
        self._ask(f"flash write_image erase {where}", failure, _FLASH_SECONDS)
        failure = "Verifying failed: the flash does not hold the firmware that was written."
        self._ask(f"verify_image {where}", failure, _FLASH_SECONDS)
        self._ask("reset halt")

    def write(self, address: int, data: bytes) -> None:
        whole = 0 if address % 4 else len(data) // 4
        words = struct.unpack_from(f"<{whole}I", data)
        for at, bits, values in ((address, 32, words), (address + 4 * whole, 8, data[4 * whole :])):
            if values:
                self._ask(f"write_memory {at:#x} {bits} {{{' '.join(map(str, values))}}}")

    def read(self, address: int, length: int) -> bytes:
        skipped = address % 4
        reply = self._ask(f"read_memory {address - skipped:#x} 32 {(skipped + length + 3) // 4}")
        words = b"".join(int(word, 0).to_bytes(4, "little") for word in reply.split())
        return words[skipped : skipped + length]

    def read_word(self, address: int) -> int:
        return int.from_bytes(self.read(address, 4), "little")

    def resume(self) -> tuple[str, int, int] | None:
        """Polling reads only the debug port, so it takes no cycle from the core."""
        deadline = time.monotonic() + self.board.call_timeout
        state = "[target current] arp_poll; [target current] curstate"
        halted = self._ask(f"resume; {state}") == "halted"
        while not halted and time.monotonic() < deadline:
            time.sleep(0.001)
            halted = self._ask(state) == "halted"
        words = self._ask("get_reg {pc lr}" if halted else "halt; get_reg {pc lr}").split()
        pc, lr = (int(words[words.index(name) + 1], 0) for name in ("pc", "lr"))
        if not halted:
            return f"hung for {self.board.call_timeout:g} s", pc, lr
        is_astray = pc != self._image.exported["harness_halt"] & ~1
        return ("locked up or hit a breakpoint of its own", pc, lr) if is_astray else None

    def _ask(self, script: str, failure: str = _LOST, seconds: float = _COMMAND_SECONDS) -> str:
        channel, deadline = self._channel, time.monotonic() + seconds
        try:
            channel.send(f"answer {{{script}}}".encode() + _END, deadline)
            head = channel.receive(9, deadline)
            reply = channel.receive(int(head[1:]) + len(_END), deadline)
        except TimeoutError:
            raise HostFault(f"{failure}\nOpenOCD gave no answer within {seconds:g} s.") from None
        except ChannelClosed as closed:
            raise HostFault(f"{failure}\nOpenOCD {closed}".strip()) from None
        text, printed = reply[:-1].decode(errors="replace"), channel.take_printed()
        if head.startswith(b"1"):
            errors = [line for line in printed.splitlines() if line.startswith("Error")]
            raise HostFault("\n".join([failure, *(errors or [text])]).strip())
        return text


@contextmanager
def attach(board: Board, serial: str | None, image: Image, control: Control) -> Iterator[OpenOcd]:
    """Give the board with the firmware in flash, halted at reset."""
    setup = ("gdb_port disabled", "telnet_port disabled", "tcl_port pipe", "bindto 127.0.0.1")
    commands = (*setup, _ANSWER, *([f"adapter serial {serial}"] if serial else []), *board.openocd)
    arguments = [word for command in commands for word in ("-c", command)]
    program = shutil.which(OPENOCD) or OPENOCD
    with converse([program, *arguments], cwd=image.folder, control=control) as channel:
        session = OpenOcd(channel, board, image, f"probe {serial}" if serial else "probe")
        session.flash()
        yield session
