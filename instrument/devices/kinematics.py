"""How long a move takes."""

import math

from smearscan.instrument.config.profile import AxisProfile


def travel_s(distance_um: float, axis: AxisProfile, speed_mm_s: float | None = None) -> float:
    speed = speed_mm_s or axis.speed_mm_s
    distance_mm = abs(distance_um) / 1000
    if distance_mm < speed**2 / axis.acceleration_mm_s2:
        return 2 * math.sqrt(distance_mm / axis.acceleration_mm_s2)
    return distance_mm / speed + speed / axis.acceleration_mm_s2


def run_up_um(speed_mm_s: float, axis: AxisProfile) -> float:
    return 1000 * speed_mm_s**2 / (2 * axis.acceleration_mm_s2)
