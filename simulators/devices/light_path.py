"""The lamp and the objective turret."""

from pymmcore_plus.experimental.unicore import ShutterDevice, StateDevice

from smearscan.simulators.mechanics.turret import Objective
from smearscan.simulators.world import World

_OBJECTIVES: tuple[Objective, ...] = ("100x", "10x")


class SimLamp(ShutterDevice):
    """The simulated lamp, off at first."""

    def __init__(self, world: World) -> None:
        super().__init__()
        self._world = world

    def get_open(self) -> bool:
        self._world.command()
        return self._world.lamp_on

    def set_open(self, open: bool) -> None:
        self._world.command()
        self._world.set_lamp(bool(open))


class SimTurret(StateDevice):
    """The simulated turret. It is busy while it turns."""

    def __init__(self, world: World) -> None:
        self._world = world
        super().__init__(dict(enumerate(_OBJECTIVES)))

    def get_state(self) -> int:
        return _OBJECTIVES.index(self._world.turret.target)

    def set_state(self, position: int) -> None:
        self._world.command()
        self._world.turret.change(self._world.clock.now_s(), _OBJECTIVES[int(position)])

    def busy(self) -> bool:
        self._world.command()
        return self._world.turret.objective(self._world.clock.now_s()) is None
