"""The XY stage and the focus drive, which share one controller."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from pymmcore_plus.core import FocusDirection
from pymmcore_plus.experimental.unicore import StageDevice, XYStageDevice

from smearscan.simulators.mechanics.stage import Point
from smearscan.simulators.world import World


class StageController:
    def __init__(self, world: World) -> None:
        self.world = world
        self._origin_um = {"x": 0.0, "y": 0.0, "z": 0.0}
        self._read_back: tuple[float, Point] = (-math.inf, (0.0, 0.0, 0.0))

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """One command and its answer."""
        world = self.world
        with world.clock.simulating():
            world.command()
            if world.faults.active("cable_unplugged"):
                raise RuntimeError("the stage controller does not answer")
            if world.faults.active("serial_garbage"):
                raise RuntimeError("the stage controller's reply is garbled")
            if world.faults.take("controller_reset"):
                world.mechanics.halt()
                self._origin_um = dict(zip("xyz", world.mechanics.target(), strict=True))
                self._read_back = (-math.inf, self._read_back[1])
                raise RuntimeError("the stage controller has restarted")
            yield

    def move(self, targets_um: dict[str, float], speed_um_s: float | None = None) -> None:
        with self._exchange():
            mechanics = self.world.mechanics
            if "x" in targets_um:
                self._check_limit_switch()
            go = mechanics.move if self.world.rig.queues_moves else mechanics.retarget
            motor_um = {axis: um + self._origin_um[axis] for axis, um in targets_um.items()}
            go(motor_um.get("x"), motor_um.get("y"), motor_um.get("z"), speed_um_s)

    def position(self) -> Point:
        with self._exchange():
            rig, mechanics = self.world.rig, self.world.mechanics
            t_s = self.world.clock.now_s() - rig.command_ms / 2e3
            if not mechanics.busy():
                # At rest, so the first reading of the next move is fresh too.
                self._read_back = (-math.inf, mechanics.position())
            elif rig.readbacks_per_s is None or t_s - self._read_back[0] >= 1 / rig.readbacks_per_s - 1e-9:
                self._read_back = (t_s, mechanics.position(t_s))
            x, y, z = (um - self._origin_um[axis] for axis, um in zip("xyz", self._read_back[1], strict=True))
            return x, y, z

    def busy(self, axes: str) -> bool:
        with self._exchange():
            mechanics = self.world.mechanics
            if axes != "z":
                self._check_limit_switch()
            queue_runs = self.world.rig.queues_moves and self.world.clock.now_s() < mechanics.idle_at_s()
            return queue_runs or mechanics.busy(axes)

    def stop(self, axes: str) -> None:
        with self._exchange():
            self.world.mechanics.halt("xyz" if self.world.rig.queues_moves else axes)

    def home(self, motor_um: dict[str, float]) -> None:
        self._origin_um |= dict.fromkeys(motor_um, 0.0)
        self.move(motor_um)

    def set_origin(self, axis: str) -> None:
        with self._exchange():
            self._origin_um[axis] = self.world.mechanics.position()["xyz".index(axis)]

    def _check_limit_switch(self) -> None:
        if self.world.mechanics.limit_hit:
            raise RuntimeError("the stage has hit a limit switch")


class SimXY(XYStageDevice):
    """The simulated XY stage."""

    def __init__(self, controller: StageController) -> None:
        super().__init__()
        self._controller = controller
        rig = controller.world.rig
        self._speed_mm_s = rig.xy.speed_mm_s
        self._carried_z_um: float | None = None
        self.register_property(
            "Speed-mm/s",
            property_type=float,
            limits=(0.001, rig.xy.speed_mm_s),
            getter=lambda _: self._speed_mm_s,
            setter=SimXY._set_speed,
        )
        if rig.queues_moves:
            self.register_property(
                "CarriedZ-um",
                property_type=float,
                getter=lambda _: math.nan if self._carried_z_um is None else self._carried_z_um,
                setter=SimXY._carry_z,
            )

    def _set_speed(self, speed_mm_s: float) -> None:
        # A G-code move carries its own speed; other controllers need a command for it.
        if not self._controller.world.rig.queues_moves:
            self._controller.world.command()
        self._speed_mm_s = float(speed_mm_s)

    def _carry_z(self, z_um: float) -> None:
        self._carried_z_um = float(z_um)

    def set_position_um(self, x: float, y: float) -> None:
        carried = {} if self._carried_z_um is None else {"z": self._carried_z_um}
        self._carried_z_um = None
        self._controller.move({"x": x, "y": y, **carried}, self._speed_mm_s * 1e3)

    def get_position_um(self) -> tuple[float, float]:
        return self._controller.position()[:2]

    def busy(self) -> bool:
        return self._controller.busy("xy")

    def stop(self) -> None:
        self._controller.stop("xy")

    def home(self) -> None:
        self._controller.home({"x": 0.0, "y": 0.0})

    def set_origin_x(self) -> None:
        self._controller.set_origin("x")

    def set_origin_y(self) -> None:
        self._controller.set_origin("y")


class SimZ(StageDevice):
    """The simulated focus drive. Z grows toward the slide."""

    def __init__(self, controller: StageController) -> None:
        super().__init__()
        self._controller = controller

    def set_position_um(self, val: float) -> None:
        self._controller.move({"z": val})

    def get_position_um(self) -> float:
        return self._controller.position()[2]

    def get_focus_direction(self) -> FocusDirection:
        return FocusDirection.TowardSample

    def busy(self) -> bool:
        return self._controller.busy("z")

    def stop(self) -> None:
        self._controller.stop("z")

    def home(self) -> None:
        self._controller.home({"z": self._controller.world.mechanics.axes["z"].travel_um[0]})

    def set_origin(self) -> None:
        self._controller.set_origin("z")
