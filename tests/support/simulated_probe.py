"""A JTAG chain in front of a simulated chip, for OpenOCD's remote_bitbang driver, on loopback."""

import socket
import threading
from contextlib import contextmanager, suppress

RESET, IDLE, SELECT_DR, CAPTURE_DR, SHIFT_DR, EXIT1_DR, PAUSE_DR, EXIT2_DR, UPDATE_DR = range(9)
SELECT_IR, CAPTURE_IR, SHIFT_IR, EXIT1_IR, PAUSE_IR, EXIT2_IR, UPDATE_IR = range(9, 16)
NEXT = {RESET: (IDLE, RESET), IDLE: (IDLE, SELECT_DR)}  # by TMS
for select, after in ((SELECT_DR, SELECT_IR), (SELECT_IR, RESET)):
    capture, shift, exit1, pause, exit2, update = range(select + 1, select + 7)
    NEXT |= {select: (capture, after), capture: (shift, exit1), shift: (shift, exit1)}
    NEXT |= {exit1: (pause, update), pause: (pause, exit2), exit2: (shift, update)}
    NEXT[update] = (IDLE, SELECT_DR)

ABORT, DPACC, APACC, IDCODE = 0x8, 0xA, 0xB, 0xE
CPU_ID, BOUNDARY_ID = 0x4BA00477, 0x06413041
CSW, TAR, DRW, BANKED, IDR = 0x00, 0x04, 0x0C, 0x10, 0xFC


class DebugPort:
    """A JTAG-DP with one MEM-AP. A read's result arrives with the next scan."""

    def __init__(self, chip):
        self.chip = chip
        self.result = self.control = self.select = self.csw = self.tar = 0

    def access(self, is_ap, scanned):
        is_read, address, data = scanned & 1, (scanned & 6) << 1, scanned >> 3
        if is_ap:
            found = self._memory_port(self.select & 0xF0 | address, is_read, data)
            self.result = found or 0
        elif is_read:
            acknowledged = self.control | (self.control & 0x50000000) << 1
            self.result = {4: acknowledged, 8: self.select}.get(address, 0)
        elif address == 4:
            self.control = data & 0x50000001
        elif address == 8:
            self.select = data

    def _memory_port(self, register, is_read, data):
        if self.select >> 24:
            return 0
        if register == DRW or register & 0xF0 == BANKED:
            size, address = 4, self.tar & ~15 | register & 15
            if register == DRW:
                size, address = 1 << (self.csw & 7), self.tar
                self.tar += size * (self.csw >> 4 & 1)
            if is_read:
                return self.chip.read(address & ~3)
            self.chip.write(address, data.to_bytes(4, "little")[address % 4 :][:size])
        elif is_read:
            return {CSW: self.csw | 0x40, TAR: self.tar, IDR: 0x24770011}.get(register)
        elif register == CSW:
            self.csw = data & ~0x20  # no packed transfers
        elif register == TAR:
            self.tar = data
        return None


class Chain:
    """The core's TAP is next to TDO, and the boundary-scan TAP next to TDI."""

    def __init__(self, chip):
        self.port = DebugPort(chip)
        self.state, self.bits, self.top = RESET, 0, 0
        self.instruction, self.boundary_has_id = IDCODE, True

    def clock(self, commands):
        """Take remote_bitbang's bytes, and give its answers. Only rising edges matter."""
        answers = bytearray()
        for command in commands.translate(None, b"0123BbrstuQ"):
            if command == 82:  # R
                answers.append(48 + (self.bits & 1))
                continue
            if self.state in (SHIFT_DR, SHIFT_IR):
                self.bits = self.bits >> 1 | (command & 1) << self.top
            self.state = NEXT[self.state][command >> 1 & 1]
            if self.state in (RESET, CAPTURE_DR, CAPTURE_IR, UPDATE_DR, UPDATE_IR):
                self._arrive()
        return answers

    def _arrive(self):
        if self.state == RESET:
            self.instruction, self.boundary_has_id = IDCODE, True
        elif self.state == CAPTURE_IR:
            self.bits, self.top = 1 | 1 << 4, 8
        elif self.state == UPDATE_IR:
            self.instruction, self.boundary_has_id = self.bits & 15, False
        elif self.state == CAPTURE_DR:
            self.bits, length = 0, 1
            if self.instruction in (ABORT, DPACC, APACC):
                self.bits, length = self.port.result << 3 | 0b010, 35
            elif self.instruction == IDCODE:
                self.bits, length = CPU_ID, 32
            self.bits |= self.boundary_has_id * BOUNDARY_ID << length
            self.top = length + 31 * self.boundary_has_id
        elif self.instruction in (DPACC, APACC):
            self.port.access(self.instruction == APACC, self.bits & (1 << 35) - 1)


@contextmanager
def simulated_probe(chip, unplugged=lambda: False):
    """Give the port. It serves one connection at a time, and drops it once `unplugged()`."""
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with suppress(OSError):
                while True:
                    chain = Chain(chip)
                    with server.accept()[0] as peer, suppress(ConnectionError):
                        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        while (commands := peer.recv(1 << 16)) and not unplugged():
                            peer.sendall(chain.clock(commands))
                            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

        threading.Thread(target=serve, daemon=True).start()
        try:
            yield server.getsockname()[1]
        finally:
            server.shutdown(socket.SHUT_RDWR)
