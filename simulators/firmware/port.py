"""The wire between a host and a firmware, behaving as a pyserial port does."""

import errno
import math
from collections import deque

from smearscan.simulators.firmware.asi import Asi
from smearscan.simulators.firmware.base import Firmware
from smearscan.simulators.firmware.grbl import Grbl
from smearscan.simulators.firmware.marlin import Marlin
from smearscan.simulators.firmware.prior import Prior
from smearscan.simulators.firmware.sangaboard import Sangaboard
from smearscan.simulators.seeds import stream

FIRMWARES: dict[str, type[Firmware]] = {
    "grbl": Grbl,
    "marlin": Marlin,
    "asi": Asi,
    "prior": Prior,
    "sangaboard": Sangaboard,
}

_BITS_PER_BYTE = 10
_LOOK_S = 0.005


class Wire:
    """Bytes take their time at the baud rate. Garbage loses half the commands, and spoils every reply."""

    def __init__(self, firmware: Firmware, baud: int | None = None) -> None:
        self.firmware, self._world = firmware, firmware.world
        self.baud = baud or firmware.BAUD
        self._noise = stream(self._world.slide.seed, "serial garbage")
        self._coming: deque[tuple[float, bytes]] = deque()  # when each reply will have arrived
        self.arrived = bytearray()
        firmware.transmit = self._carry_reply
        self._world.clock.on_tick(firmware.tick)

    def open(self, timeout_s: float = 0.02) -> EmulatedPort:
        if self._world.faults.active("cable_unplugged"):
            raise OSError(errno.ENOENT, "No such device")
        self._coming.clear()
        self.arrived.clear()
        self.firmware.host_connected()
        return EmulatedPort(self, timeout_s)

    def carry_command(self, data: bytes) -> None:
        self._world.clock.sleep(len(data) * _BITS_PER_BYTE / self.baud)
        if not (self._world.faults.active("serial_garbage") and self._noise.random() < 0.5):
            self.firmware.receive(data)

    def deliver(self) -> float:
        """Returns when the next reply is due."""
        self.firmware.tick()
        while self._coming and self._coming[0][0] <= self._world.clock.now_s():
            self.arrived += self._coming.popleft()[1]
        return self._coming[0][0] if self._coming else math.inf

    def _carry_reply(self, data: bytes) -> None:
        if self._world.faults.active("serial_garbage"):
            noisy = bytearray(data)
            for index in self._noise.integers(len(data), size=1 + len(data) // 4):
                noisy[index] = int(self._noise.integers(0x80, 0x100))
            data = bytes(noisy)
        ready_s = self._world.clock.now_s() + self._world.rig.command_ms / 1e3
        free_s = self._coming[-1][0] if self._coming else 0.0
        self._coming.append((max(ready_s, free_s) + len(data) * _BITS_PER_BYTE / self.baud, data))


class EmulatedPort:
    """Once its cable has been pulled it stays dead, and the port must be opened again."""

    dtr = rts = True

    def __init__(self, wire: Wire, timeout_s: float) -> None:
        self._wire, self._timeout_s = wire, timeout_s
        self._world = wire.firmware.world
        self._opened_s = self._world.clock.now_s()
        self._closed = False

    @property
    def in_waiting(self) -> int:
        with self._world.clock.simulating():
            self._check_cable()
            self._wire.deliver()
            return len(self._wire.arrived)

    def read(self, size: int = 1) -> bytes:
        clock, arrived = self._world.clock, self._wire.arrived
        with clock.simulating():
            give_up_s = clock.now_s() + self._timeout_s
            while True:
                self._check_cable()
                due_s = self._wire.deliver()
                if len(arrived) >= size or clock.now_s() >= give_up_s:
                    data = bytes(arrived[:size])
                    del arrived[:size]
                    return data
                clock.sleep_until(min(due_s, give_up_s, clock.now_s() + _LOOK_S))

    def write(self, data: bytes) -> int:
        with self._world.clock.simulating():
            self._check_cable()
            self._wire.carry_command(data)
        return len(data)

    def close(self) -> None:
        self._closed = True

    def _check_cable(self) -> None:
        now_s, pulls = self._world.clock.now_s(), self._world.faults.of("cable_unplugged")
        if self._closed or any(self._opened_s <= pull.at_s <= now_s for pull in pulls):
            raise OSError(errno.EIO, "Input/output error")
