"""A KEM in the traced emulator, which reports what the secrets of each call have reached."""

from collections.abc import Sequence
from dataclasses import replace

from kembench_core.checking.calls import Manner, Reply
from kembench_core.checking.public_parts import Stretches
from kembench_core.vocabulary.manifest import Sizes
from kembench_m4.device import TracedDevice
from kembench_m4.following import UNFORCED, Forced, Site
from kembench_m4.image import Image
from kembench_m4.kem import FirmwareKem
from kembench_m4.mailbox import Mailbox


class FollowedKem(FirmwareKem):
    def __init__(self, device: TracedDevice, image: Image, sizes: Sizes) -> None:
        super().__init__(Mailbox(device, image), sizes)
        assert device.tracer
        self.trace = device.tracer
        self.secret_in_key: Stretches = ()
        self.public_values: Sequence[bytes] = ()
        self.forced: Forced = UNFORCED
        self.sites: list[Site] = []
        """Those of the last `make_call`."""

    @property
    def drawn(self) -> bytes:
        """A value that tells how many random bytes the last call took."""
        return self._mailbox.device.read(self._mailbox.image.exported["harness_pool_used"], 4)

    def make_call(
        self, operation: str, memory: bytes, offsets: Sequence[int], manner: Manner
    ) -> Reply:
        key = self._mailbox.operands + offsets[-1]
        secret = [(key + a, key + b) for a, b in self.secret_in_key if operation == "decaps"]
        self.trace.follow(secret, self.public_values, self.forced)
        reply = super().make_call(operation, memory, offsets, manner)
        self.sites = self.trace.sites()
        if write := next((site for site in self.sites if site.kind == "static write"), None):
            places = tuple(filter(None, (write.address, write.caller)))
            return replace(reply, static_write=places, written=write.first_value)
        return reply
