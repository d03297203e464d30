"""The camera's frames and the stage's position during a glide, as one stream."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from smearscan.instrument.devices.camera import Frame
from smearscan.instrument.devices.rig import Rig

IDLE_S = 0.003
LEAST_READ_INTERVAL_S = 0.05  # each reading takes time from the frames


class Reading(NamedTuple):
    t_s: float
    y_um: float


def read_interval_s(rig: Rig) -> float:
    return max(1 / rig.profile.stage.position_reads_per_s, LEAST_READ_INTERVAL_S)


def stream_while_gliding(
    rig: Rig, set_off: Callable[[], None], first_reading_after_s: float = 0.0
) -> Generator[Frame | Reading]:
    """Starts the camera and then the stage. Readings keep coming until it is closed, even with no frames."""
    rig.camera.start_stream()
    try:
        set_off()
        read_s = rig.clock.now_s() + first_reading_after_s
        while True:
            rig.waiter.check_stop()
            if rig.clock.now_s() > read_s + read_interval_s(rig):
                reading = Reading(*rig.motion.read_y_um())
                read_s = reading.t_s
                yield reading
            if frame := rig.camera.next_streamed():
                yield frame
            else:
                rig.clock.sleep(IDLE_S)
    finally:
        rig.camera.stop_stream()
