"""One seeded microscope with a slide on it. Devices and firmware are only ways in to this."""

import math
from bisect import bisect_right
from pathlib import Path

import numpy as np

from smearscan.simulators.clock import RigClock
from smearscan.simulators.faults import Faults
from smearscan.simulators.mechanics.stage import Mechanics, Point
from smearscan.simulators.mechanics.turret import Objective, Turret
from smearscan.simulators.oil import Oil
from smearscan.simulators.optics.renderer import Renderer
from smearscan.simulators.optics.view import View
from smearscan.simulators.seeds import stream
from smearscan.simulators.slide.canvas import Box
from smearscan.simulators.slide.film import Zone
from smearscan.simulators.slide.film_truth import FilmThing, film_truth
from smearscan.simulators.slide.scene import Scene
from smearscan.simulators.spec import RigSpec, SlideSpec
from smearscan.simulators.truth import TruthFiles

START_Z_UM = -400.0
DRIFT_UM_PER_MIN = 0.2
TURRET_CLEARANCE_UM = 200.0

_CONTACT_CHECK_S = 0.001


class World:
    """`start_s` is the clock's first reading: later than 0 when a run is resumed."""

    def __init__(self, rig: RigSpec, slide: SlideSpec, start_s: float = 0.0) -> None:
        self.rig, self.slide = rig, slide
        self.scene = Scene(slide)
        self.renderer = Renderer(self.scene, rig, slide)
        self.clock = RigClock(slide.clock, start_s)
        self.faults = Faults(slide.faults, self.clock, start_s)
        x_um, y_um = (1e3 * mm for mm in slide.start_mm) if slide.start_mm else self.scene.middle_um
        # Whoever loaded the slide left the objective clear of it.
        z_um = min(START_Z_UM, math.floor(self.scene.surface.obstacle_um(x_um, y_um)))
        self.mechanics = Mechanics(rig, self.clock, self.faults, slide.seed, (x_um, y_um, z_um))
        self.oil = Oil(slide.oil, self.scene.film.monolayer_middle_um, self.mechanics)
        self.turret = Turret(rig.turret)
        rng = stream(slide.seed, "drift")
        self._drift_um_s = rng.choice([-1, 1]) * DRIFT_UM_PER_MIN / 60
        self._jump_um = rng.choice([-1, 1]) * rng.uniform(4, 12)
        self._flicker = stream(slide.seed, "flicker")
        self._lamp_switched_s: list[float] = []  # on, off, on, …
        self._truth: TruthFiles | None = None
        self._collision: str | None = None
        self._checked_s = start_s
        self.clock.on_tick(lambda: self._check_contact(self.clock.now_s()))

    def command(self) -> None:
        """Spends the time of one command or query."""
        self.clock.sleep(self.rig.command_ms / 1e3)

    def set_lamp(self, on: bool) -> None:
        if on != self.lamp_on:
            self._lamp_switched_s.append(self.clock.now_s())

    @property
    def lamp_on(self) -> bool:
        """The switch: a blown lamp can be on."""
        return len(self._lamp_switched_s) % 2 == 1

    @property
    def collided(self) -> bool:
        self._check_contact(self.clock.now_s())
        return self._collision is not None

    def turn_focus_knob(self, toward_slide_um: float) -> None:
        """A hand on a knob that the drive cannot read."""
        self._check_contact(self.clock.now_s())
        self.mechanics.push_z(toward_slide_um)
        self._check_contact(self.clock.now_s())

    def true_position(self) -> Point:
        return self.mechanics.true_position()

    def best_focus_um(self, x_um: float, y_um: float) -> float:
        """The film's best focus on the scale of truth.csv, which leaves drift out."""
        return float(self.scene.surface(x_um, y_um))

    def zone(self, x_um: float, y_um: float) -> Zone:
        return self.scene.zone(x_um, y_um)

    def cells(self) -> list[tuple[str, float, float, float]]:
        """The rows of truth.csv."""
        return self.scene.nucleated_cells()

    def film_in(self, box_um: Box) -> list[FilmThing]:
        """The drawn red cells, platelets and clumps whose centres lie within left, top, right and bottom."""
        return film_truth(self.scene, box_um)

    def render(
        self,
        x_um: float,
        y_um: float,
        defocus_um: float = 0.0,
        smear_um: tuple[float, float] = (0.0, 0.0),
        objective: Objective = "100x",
    ) -> np.ndarray:
        """A well-lit RGB frame centred on a slide point, with no stage or clock involved."""
        plane_um = self.best_focus_um(x_um, y_um) + defocus_um
        return self.renderer.render(View(x_um, y_um, plane_um, objective, smear_um))

    def view(self, t_s: float, exposure_ms: float) -> View:
        """What a frame sees whose middle row is half exposed at `t_s`."""
        camera, objective = self.rig.camera, self.turret.objective(t_s)
        x_um, y_um, z_um = self.mechanics.true_position(t_s)
        if objective == "10x" and self.rig.turret:
            offsets = self.rig.turret
            x_um, y_um, z_um = (
                x_um + offsets.offset_x_um,
                y_um + offsets.offset_y_um,
                z_um - offsets.offset_z_um,
            )
        lit = bisect_right(self._lamp_switched_s, t_s) % 2 == 1 and not self.faults.active("lamp_out", t_s)
        light = exposure_ms / camera.well_lit_exposure_ms * self._flicker.normal(1, camera.flicker)
        return View(
            x_um,
            y_um,
            z_um - self._focus_shift_um(t_s),
            objective or "100x",
            smear_um=self._travel_um(t_s, exposure_ms),
            skew_um=self._travel_um(t_s, camera.rolling_shutter_ms),
            light=light if lit and objective else 0.0,
            lost_oil=self.oil.missing(t_s) or self.faults.active("lost_oil", t_s),
            bubble=self.faults.active("bubble", t_s),
        )

    def record_truth(self, folder: Path) -> None:
        """Writes truth.csv, and from now on adds each delivered frame to truth_frames.csv."""
        with self.clock.simulating():
            if self._truth:
                self._truth.close()
            self._truth = TruthFiles(Path(folder), self.cells())
            # A killed run took frames after its last record; the clock must not pass them twice.
            self.clock.skip_to(self._truth.last_frame_s + 1e-3 if self._truth.last_frame_s else 0.0)
            if self._collision:
                self._truth.add_collision(self._collision)

    def note_frame(self, t_s: float, view: View) -> None:
        if self._truth:
            self._truth.add_frame(t_s, view.plane_um)

    def close(self) -> None:
        # A move that was left running still happens.
        self._check_contact(max(self.clock.now_s(), self.mechanics.idle_at_s()))
        if self._truth:
            self._truth.close()
            self._truth = None

    def _travel_um(self, t_s: float, over_ms: float) -> tuple[float, float]:
        before, after = (self.mechanics.true_position(t_s + side * over_ms / 2e3) for side in (-1, 1))
        return after[0] - before[0], after[1] - before[1]

    def _focus_shift_um(self, t_s: float) -> float:
        return float(self._drift_um_s * t_s + self._jump_um * self.faults.active("focus_jump", t_s))

    def _check_contact(self, until_s: float) -> None:
        from_s, self._checked_s = self._checked_s, max(until_s, self._checked_s)
        if self._collision or until_s < from_s:
            return
        turning = self.turret.turned_between(from_s, until_s)
        nearest_um = -TURRET_CLEARANCE_UM if turning else self.rig.working_distance_um
        shift_um = abs(self._drift_um_s * until_s) + abs(self._jump_um)
        _, highest_um = self.mechanics.true_bounds_um("z", from_s, until_s)
        surface = self.scene.surface
        obstacle_um = surface.nearest_obstacle_um(*self.mechanics.true_bounds_um("x", from_s, until_s))
        if highest_um < obstacle_um - shift_um + nearest_um:
            return
        moving = self.mechanics.first_motion_s(from_s) <= until_s
        steps = math.ceil((until_s - from_s) / (_CONTACT_CHECK_S if moving else 0.1))
        for t_s in np.linspace(until_s, from_s, min(max(steps, 1), 20_000), endpoint=False)[::-1].tolist():
            x_um, y_um, z_um = self.mechanics.true_position(t_s)
            past_focus_um = z_um - self._focus_shift_um(t_s) - surface.obstacle_um(x_um, y_um)
            objective = self.turret.objective(t_s)
            limit_um = {None: -TURRET_CLEARANCE_UM, "100x": self.rig.working_distance_um, "10x": math.inf}
            if past_focus_um >= limit_um[objective]:
                what = "The objective" if objective else "The turning turret"
                self._collision = (
                    f"{what} hit the slide at {t_s:.3f} s: X {x_um:.0f}, Y {y_um:.0f}, Z {z_um:.1f} µm"
                )
                if self._truth:
                    self._truth.add_collision(self._collision)
                return
