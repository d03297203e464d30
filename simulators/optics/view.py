"""What the microscope is doing while one frame is exposed."""

from dataclasses import dataclass

from smearscan.simulators.mechanics.turret import Objective


@dataclass(frozen=True)
class View:
    x_um: float  # the slide point at the centre of the image
    y_um: float
    plane_um: float  # the height in focus, on the scale of the slide's best focus
    objective: Objective = "100x"
    smear_um: tuple[float, float] = (0.0, 0.0)  # the slide's travel during the exposure
    skew_um: tuple[float, float] = (
        0.0,
        0.0,
    )  # its travel from the first row to the last, with a rolling shutter
    light: float = 1.0  # 1 is well lit
    lost_oil: bool = False
    bubble: bool = False
