"""A rig about which nothing has been measured yet."""

import threading
from dataclasses import replace

from smearscan.analysis.images.pixels import Image
from smearscan.instrument.config.calibration import Calibration, SurveyObjective
from smearscan.instrument.config.profile import Profile
from smearscan.instrument.devices.connection import Connection
from smearscan.instrument.devices.rig import Rig
from smearscan.instrument.devices.shot import Shot
from smearscan.instrument.operator import Operator

# No backlash and no settling, so that positions and times are the motors' own.
GUESS = Calibration(
    um_per_px=0.1,
    exposure_ms=2,
    xy_settle_ms=0,
    z_settle_ms=0,
    survey_objective=SurveyObjective(um_per_px=1, exposure_ms=2),
)
Z_RUN_UP_UM = 32  # more than the most backlash that a calibration can hold
MOST_STALE_FRAMES = 5


class RawRig(Rig):
    """It waits long, and arrives at every height from below, so that focusing works whatever the play."""

    def __init__(
        self,
        connection: Connection,
        profile: Profile,
        stop: threading.Event | None = None,
        operator: Operator | None = None,
    ) -> None:
        camera = profile.camera.model_copy(update={"stale_frames": 0})
        super().__init__(
            connection, profile.model_copy(update={"calibration": GUESS, "camera": camera}), stop, operator
        )
        self.xy_wait_s, self.z_wait_s = 0.6, 0.3
        self.stale_frames = max(MOST_STALE_FRAMES, profile.camera.stale_frames)
        self._moves_when_fresh = -1

    @property
    def snaps_promptly(self) -> bool:
        return False

    def look(
        self,
        x_um: float | None = None,
        y_um: float | None = None,
        z_um: float | None = None,
        settled: bool = True,
    ) -> Shot:
        before_um = self.motion.position_um
        if z_um is not None and z_um < before_um[2]:
            self.motion.move(z_um=max(z_um - Z_RUN_UP_UM, min(self.envelope.retracted_um, z_um)))
        self.motion.move(x_um, y_um, z_um)
        if self.motion.moves != self._moves_when_fresh:
            sideways = self.motion.position_um[:2] != before_um[:2]
            self.motion.wait_until_still(early_s=-max(self.z_wait_s, sideways * self.xy_wait_s))
            self.discard_stale_frames()
        return super().look()

    def keep_exposure(self, image: Image, far_from_focus: bool = False) -> None:
        """The measurements set it themselves."""

    def take_blank(self) -> None:
        self.motion.retract()
        self.discard_stale_frames()
        super().take_blank()

    def discard_stale_frames(self) -> None:
        for _ in range(self.stale_frames):
            self.waiter.retry("Camera", self.camera.snap_unchecked)
        self._moves_when_fresh = self.motion.moves

    def adopt_scale(self, um_per_px: float) -> None:
        """Of the oil objective. Leaves it retracted."""
        self.optics = self._oil_optics = replace(self.optics, um_per_px=um_per_px)
        self.take_blank()
