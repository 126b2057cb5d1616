"""Loads a ULX3S with OpenOCD, and opens its serial port."""

import ctypes
import fcntl
import os
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import serial

from kembench_core.errors import HostFault
from kembench_fpga.ecp5 import SVF
from kembench_fpga.flow import Flow
from kembench_fpga.link import Link
from kembench_fpga.project import BAUD, Project
from kembench_worker.control import Control
from kembench_worker.harness.protocol import ChannelClosed
from kembench_worker.host.hostlock import host_share
from kembench_worker.host.openocd import OPENOCD
from kembench_worker.sandbox.process import CommandFailed, run_command

CHARACTER_DEVICES = "/sys/dev/char"
SERIAL_PORTS = "/sys/class/tty"

_POLL_SECONDS = 0.1
# Without this, the driver leaves the chip in bit-bang mode, where its serial port is dead. Another
# probe's driver has no such command.
_RESTORE_SERIAL = "if {[llength [info commands ft232r]]} { ft232r restore_serial 0x15 }"
_USB_REQUEST = struct.Struct("iiP")
_USBDEVFS_IOCTL = 0xC0005512 | _USB_REQUEST.size << 16
_USBDEVFS_CONNECT = 0x5517


def _usb_device(port: Path) -> Path | None:
    """Give the sysfs folder of the USB chip behind a serial port, if it is on USB.

    A device is found by its numbers, since a container may know it by another name than the host.
    """
    name = port.resolve().name
    if port.is_char_device():
        number = port.stat().st_rdev
        name = Path(CHARACTER_DEVICES, f"{os.major(number)}:{os.minor(number)}").resolve().name
    device = Path(SERIAL_PORTS, name, "device").resolve()
    return next((folder for folder in device.parents if (folder / "devnum").exists()), None)


def _give_back_to_the_kernel(usb: Path) -> None:
    """Bind the serial driver again.

    The same chip carries JTAG, so OpenOCD takes it from the serial driver and leaves it so.
    """
    bus, number = (int((usb / name).read_text()) for name in ("busnum", "devnum"))
    with suppress(OSError), Path(f"/dev/bus/usb/{bus:03}/{number:03}").open("r+b", 0) as device:
        request = ctypes.create_string_buffer(_USB_REQUEST.pack(0, _USBDEVFS_CONNECT, 0))
        fcntl.ioctl(device, _USBDEVFS_IOCTL, request)


def load_bitstream(folder: Path, port: Path, flow: Flow) -> None:
    """Load the FPGA's volatile memory. Of several boards it takes the one behind `port`."""
    config = flow.settings.fpga_openocd_config
    config = str(Path(config).resolve()) if Path(config).exists() else config
    command = [OPENOCD, "-c", "gdb_port disabled; tcl_port disabled; telnet_port disabled"]
    command += ["-f", config, "-c", _RESTORE_SERIAL]
    usb = _usb_device(port)
    if usb and (usb / "serial").exists():
        number = (usb / "serial").read_text().strip()
        quoted = "".join(f"\\x{byte:02x}" for byte in number.encode())  # it stays text in Tcl
        command += ["-c", f'adapter serial "{quoted}"']
    command += ["-c", f"init; svf -quiet {SVF}; shutdown"]
    try:
        run_command(command, cwd=folder, control=flow.control, timeout=flow.settings.fpga_timeout)
    except CommandFailed as failure:
        errors = [line for line in failure.output.splitlines() if "Error" in line]
        raise HostFault(
            "OpenOCD could not load the bitstream. Check the cable, the USB permissions, and that "
            "the FPGA is an LFE5U-85F.\n" + ("\n".join(errors) or str(failure))
        ) from None
    finally:
        if usb:
            _give_back_to_the_kernel(usb)


class SerialChannel(serial.Serial):
    """A `Channel` over a serial port, whose reads wait for one poll."""

    control: Control

    def send(self, data: bytes, deadline: float) -> None:
        with _channel_errors():
            self.write(data)

    def receive(self, length: int, deadline: float) -> bytes:
        """The polls are counted, so that a pause at a checkpoint takes none of the time."""
        data = b""
        for _ in range(1 + int((deadline - time.monotonic()) / _POLL_SECONDS)):
            self.control.checkpoint()
            with _channel_errors():
                data += self.read(length - len(data))
            if len(data) == length:
                return data
        raise TimeoutError


@contextmanager
def _channel_errors() -> Iterator[None]:
    try:
        yield
    except serial.SerialTimeoutException:
        raise TimeoutError from None
    except OSError as error:
        raise ChannelClosed(f"was disconnected: {error}") from None


@contextmanager
def connected(port: Path, project: Project, flow: Flow) -> Iterator[Link]:
    streams, control, patience = project.streams, flow.control, flow.settings.call_timeout
    deadline = time.monotonic() + patience
    while not port.exists() and time.monotonic() < deadline:  # it returns a moment after loading
        control.stop.wait(_POLL_SECONDS)
        control.checkpoint()
    try:
        channel = SerialChannel(
            str(port), BAUD, timeout=_POLL_SECONDS, write_timeout=patience, exclusive=True
        )
    except OSError as error:
        raise HostFault(f"Cannot open the board's serial port {port}: {error}") from None
    channel.control = control
    with channel, host_share(flow.settings.host_lock, control):
        # Loading may have left noise on the line. Zeros end any command that it has begun, and
        # the board's answer to that is dropped.
        with suppress(OSError):  # the first request reports it
            channel.write(bytes(2 + (streams.beat_bytes << streams.buffer_bits)))
            channel.read(1 << 16)
        yield Link(lambda: channel, streams, project.build_id, "The board", patience)
