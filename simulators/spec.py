"""What a simulated rig really is, and what lies on its slide."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

Positive = Annotated[float, Field(gt=0)]
NotNegative = Annotated[float, Field(ge=0)]
PlaceMm = tuple[Annotated[float, Field(ge=0, le=75)], Annotated[float, Field(ge=0, le=25)]]

ClockMode = Literal["computing", "hardware", "real"]
MixLabel = Literal[
    "neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil", "immature_granulocyte", "blast", "nrbc"
]
RedCellShape = Literal[
    "macrocyte",
    "microcyte",
    "hypochromic",
    "spherocyte",
    "target",
    "stomatocyte",
    "ovalocyte",
    "elliptocyte",
    "teardrop",
    "burr",
    "schistocyte",
]
FaultKind = Literal[
    "camera_dead",
    "frozen_frames",
    "dropped_frames",
    "lamp_out",
    "stage_stuck",
    "lost_steps",
    "limit_switch",
    "lost_oil",
    "bubble",
    "focus_jump",
    "thick_slide",
    "serial_garbage",
    "cable_unplugged",
    "controller_reset",
    "full_disk",
]

DEFAULT_MIX: dict[MixLabel, float] = {
    "neutrophil": 60,
    "lymphocyte": 30,
    "monocyte": 6,
    "eosinophil": 3,
    "basophil": 1,
}
SLIDE_UM = (75_000.0, 25_000.0)
Z_TRAVEL_UM = (-2000.0, 2000.0)


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class CameraSpec(Spec):
    width_px: int = Field(1920, ge=64, le=4096)
    height_px: int = Field(1200, ge=64, le=4096)
    um_per_px: float = Field(0.1, ge=0.04, le=0.3)  # at 100×
    rotation_deg: float = 0.7
    mirrored: bool = False
    snap_ms: Positive = 30  # at the well-lit exposure, which it includes
    frames_per_s: float = Field(40, gt=0, le=500)
    well_lit_exposure_ms: Positive = 0.2
    latency_ms: NotNegative = 25
    latency_jitter_ms: NotNegative = 3  # RMS
    stale_frame_after_move: bool = False
    rolling_shutter_ms: NotNegative = 0
    flicker: float = Field(0, ge=0, le=0.2)  # RMS, as a fraction of the lamp's brightness
    gamma: float = Field(1, ge=0.4, le=3)
    sharpening: float = Field(0, ge=0, le=3)  # the strength of an unsharp mask
    jpeg_quality: int | None = Field(None, ge=10, le=100)
    colour_wander: float = Field(0, ge=0, le=0.05)  # RMS of each channel's gain, from frame to frame
    unnumbered_drops: float = Field(0, ge=0, le=0.5)  # the share of streamed frames lost without a trace


class XYSpec(Spec):
    speed_mm_s: Positive = 7
    acceleration_mm_s2: Positive = 100
    settle_ms: NotNegative = 50
    backlash_um: NotNegative = 1
    repeatability_um: NotNegative = 0.7  # RMS, on each axis


class ZSpec(Spec):
    speed_mm_s: Positive = 1
    acceleration_mm_s2: Positive = 20
    settle_ms: NotNegative = 20
    backlash_um: NotNegative = 0.3
    step_um: Positive = 0.05
    slip: float = Field(0, ge=0, le=0.2)  # the share of each move toward the slide that is lost


class TurretSpec(Spec):
    change_s: Positive = 1.5
    offset_x_um: float = 32
    offset_y_um: float = -24
    offset_z_um: float = -15


class RigSpec(Spec):
    """A rig's true values: the `simulator` section of a profile. The defaults are those of sim-bench."""

    camera: CameraSpec = CameraSpec()
    xy: XYSpec = XYSpec()
    z: ZSpec = ZSpec()
    command_ms: NotNegative = 2
    queues_moves: bool = False  # X, Y and Z move as one, and each move waits for the one before
    readbacks_per_s: Positive | None = None  # how often the position refreshes in motion; None is live
    working_distance_um: Positive = 150
    condenser_na: float | None = Field(None, ge=0.3, le=1.0)  # None blurs by a Gaussian, not by wave optics
    turret: TurretSpec | None = None


class FaultSpec(Spec):
    """Left out, `for_s` is the kind's natural duration; None makes the fault last."""

    kind: FaultKind
    at_s: NotNegative = 0
    for_s: Positive | None = None

    @model_validator(mode="before")
    @classmethod
    def _natural_duration(cls, values: object) -> object:
        if isinstance(values, dict) and "for_s" not in values:
            passing = {"serial_garbage": 0.3, "dropped_frames": 1.0}
            return {**values, "for_s": passing.get(str(values.get("kind")))}
        return values


class MosaicSpec(Spec):
    image: Path
    um_per_px: float = Field(ge=0.04, le=2)


class FieldsSpec(Spec):
    images: Path  # a folder of photographs of film, or one large one
    um_per_px: float = Field(ge=0.04, le=0.5)


class TongueSpec(Spec):
    length_mm: float = Field(30, ge=15, le=45)
    monolayer_mm: float = Field(5, ge=2, le=8)
    bare_share: float = Field(0, ge=0, le=0.4)  # holes and streaks


class OilSpec(Spec):
    drop_mm: float = Field(15, ge=0, le=150)  # across; 0 is no oil
    at_mm: PlaceMm | None = None  # None is on the monolayer
    lag_s: float = Field(0, ge=0, le=10)


class LightSpec(Spec):
    """Against the light at calibration."""

    brightness: float = Field(1, gt=0, le=100)
    warmth: float = Field(0, ge=-0.5, le=0.5)  # red gains this share, and blue loses it
    gradient: float = Field(0, ge=0, le=0.5)  # from one side of the frame to the other
    new_dust: int = Field(0, ge=0, le=100)  # specks


class SlideSpec(Spec):
    """The `simulation` section of a protocol, with absolute paths."""

    seed: int = Field(1, ge=0)
    leukocytes_per_mm2: float = Field(10, ge=0, le=500)
    mix: dict[MixLabel, NotNegative] | None = None
    cells: Path | None = None
    film_offset_mm: float = Field(0, ge=-30, le=30)
    reversed: bool = False
    clock: ClockMode = "computing"
    mosaic: MosaicSpec | None = None
    tilt_um_per_mm: float | None = Field(None, ge=0, le=50)
    blank: bool = False
    fields: FieldsSpec | None = None
    tongue: TongueSpec | None = None
    red_cells: Literal["normal", "sparse", "pale", "dark_rings", "rouleaux"] = "normal"
    red_cell_shapes: dict[RedCellShape, NotNegative] | None = None  # in percent; the rest are normal
    parasitised_percent: float = Field(0, ge=0, le=50)
    platelets_per_1000_red_cells: float | None = Field(None, ge=0, le=400)
    large_platelet_percent: float = Field(0, ge=0, le=100)
    tail_clumps_per_mm2: float = Field(0, ge=0, le=200)
    stain: Literal["grey", "pink", "deep_red", "blue"] | None = None
    nuclei: Literal["purple", "blue"] = "purple"
    thicker_um: float = Field(0, ge=-500, le=500)
    upside_down: bool = False
    end: Literal["plain", "frosted", "coloured", "label"] = "plain"
    clips: bool = False
    start_mm: PlaceMm | None = None
    oil: OilSpec | None = None
    magnification: float = Field(1, ge=0.4, le=2)  # over that at calibration
    light: LightSpec = LightSpec()
    auto_exposure: bool = False
    busy_computer: bool = False
    faults: tuple[FaultSpec, ...] = ()

    @model_validator(mode="after")
    def _is_one_slide(self) -> SlideSpec:
        if self.mix is not None and sum(self.mix.values()) <= 0:
            raise ValueError("mix needs at least one label with a share above 0")
        if self.mosaic is not None and (self.cells is not None or self.blank):
            raise ValueError("a mosaic is the whole slide: leave out either mosaic, or cells and blank")
        if self.mosaic is not None and (self.fields or self.tongue):
            raise ValueError("a mosaic is the whole slide: leave out either mosaic, or fields and tongue")
        if self.fields is not None and (self.stain or self.red_cells != "normal"):
            raise ValueError("fields bring their own red cells: leave out fields, or red_cells and stain")
        if sum((self.red_cell_shapes or {}).values()) + self.parasitised_percent > 100:
            raise ValueError("red_cell_shapes and parasitised_percent add up to over 100%: lower them")
        return self
