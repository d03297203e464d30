"""The objective turret."""

from typing import Literal

from smearscan.simulators.spec import TurretSpec

Objective = Literal["100x", "10x"]


class Turret:
    """Without a spec, the 100× alone."""

    def __init__(self, spec: TurretSpec | None) -> None:
        self._spec = spec
        self.target: Objective = "100x"
        self._changes: list[tuple[float, float, Objective]] = []  # from, until, to

    def change(self, t_s: float, objective: Objective) -> None:
        if self._spec is None:
            raise ValueError("this rig has no turret")
        if objective != self.target:
            from_s = max(t_s, self._changes[-1][1]) if self._changes else t_s
            self._changes.append((from_s, from_s + self._spec.change_s, objective))
            self.target = objective

    def objective(self, t_s: float) -> Objective | None:
        """None while it turns."""
        for from_s, until_s, objective in reversed(self._changes):
            if from_s <= t_s:
                return objective if until_s <= t_s else None
        return "100x"

    def turned_between(self, from_s: float, to_s: float) -> bool:
        return any(start_s <= to_s and from_s <= until_s for start_s, until_s, _ in self._changes)
