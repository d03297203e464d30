"""A protocol: what to count, where, how, and on which rig."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, ValidationInfo, field_validator, model_validator

from smearscan.analysis.film.findings import AbnormalShape
from smearscan.analysis.methods.registry import METHOD_NAMES, built_in_name
from smearscan.analysis.yaml_files import Strict, Word
from smearscan.instrument.config.values import ExistingPath, Span, beside_file

MAX_COUNT = 10_000
_OF_DRAWN_FILM = (
    "red_cell_shapes",
    "parasitised_percent",
    "platelets_per_1000_red_cells",
    "large_platelet_percent",
    "tail_clumps_per_mm2",
)

PlaceMm = tuple[Annotated[float, Field(ge=0, le=75)], Annotated[float, Field(ge=0, le=25)]]
SearchName = Word[Literal["auto", "tile", "sweep", "survey"]]
MixLabel = Literal[
    "neutrophil", "lymphocyte", "monocyte", "eosinophil", "basophil", "immature_granulocyte", "blast", "nrbc"
]
FaultKind = Literal[
    "camera_dead",
    "frozen_frames",
    "dropped_frames",
    "lamp_out",
    "stage_stuck",
    "lost_steps",
    "limit_switch",
    "serial_garbage",
    "cable_unplugged",
    "controller_reset",
    "lost_oil",
    "bubble",
    "focus_jump",
    "thick_slide",
    "full_disk",
]


class Area(Strict):
    x_mm: Span
    y_mm: Span


class Mosaic(Strict):
    image: ExistingPath
    um_per_px: float = Field(gt=0, le=2)


class Fault(Strict):
    kind: Word[FaultKind]
    at_s: float = Field(0, ge=0)
    for_s: float | None = Field(None, gt=0)


class Fields(Strict):
    images: ExistingPath  # a folder of photographs of film, or one large one
    um_per_px: float = Field(ge=0.04, le=0.5)


class Tongue(Strict):
    length_mm: float = Field(30, ge=15, le=45)
    monolayer_mm: float = Field(5, ge=2, le=8)
    bare_share: float = Field(0, ge=0, le=0.4)  # holes and streaks


class Oil(Strict):
    drop_mm: float = Field(15, ge=0, le=150)  # across; 0 is no oil
    at_mm: PlaceMm | None = None  # None is on the monolayer
    lag_s: float = Field(0, ge=0, le=10)


class Light(Strict):
    """Against the light at calibration."""

    brightness: float = Field(1, gt=0, le=100)
    warmth: float = Field(0, ge=-0.5, le=0.5)  # red gains this share, and blue loses it
    gradient: float = Field(0, ge=0, le=0.5)  # from one side of the frame to the other
    new_dust: int = Field(0, ge=0, le=100)  # specks


class Simulation(Strict):
    seed: int = Field(1, ge=0, lt=2**63)
    leukocytes_per_mm2: float = Field(10, ge=0, le=500)
    mix: dict[MixLabel, NonNegativeFloat] | None = None
    cells: ExistingPath | None = None
    mosaic: Mosaic | None = None
    film_offset_mm: float = Field(0, ge=-30, le=30)
    reversed: bool = False
    blank: bool = False
    tilt_um_per_mm: float | None = Field(None, ge=0, le=20)
    clock: Word[Literal["computing", "hardware", "real"]] = "computing"
    fields: Fields | None = None
    tongue: Tongue | None = None
    red_cells: Word[Literal["normal", "sparse", "pale", "dark_rings", "rouleaux"]] = "normal"
    red_cell_shapes: dict[AbnormalShape, NonNegativeFloat] | None = None  # in percent; the rest are normal
    parasitised_percent: float = Field(0, ge=0, le=50)
    platelets_per_1000_red_cells: float | None = Field(None, ge=0, le=400)
    large_platelet_percent: float = Field(0, ge=0, le=100)
    tail_clumps_per_mm2: float = Field(0, ge=0, le=200)
    stain: Word[Literal["grey", "pink", "deep_red", "blue"]] | None = None
    nuclei: Word[Literal["purple", "blue"]] = "purple"
    thicker_um: float = Field(0, ge=-500, le=500)
    upside_down: bool = False
    end: Word[Literal["plain", "frosted", "coloured", "label"]] = "plain"
    clips: bool = False
    start_mm: PlaceMm | None = None
    oil: Oil | None = None
    magnification: float = Field(1, ge=0.4, le=2)  # over that at calibration
    light: Light = Light()
    auto_exposure: bool = False
    busy_computer: bool = False
    faults: tuple[Fault, ...] = ()

    @field_validator("mix")
    @classmethod
    def _some_cells(cls, mix: dict[str, float] | None) -> dict[str, float] | None:
        if mix is not None and not any(mix.values()):
            raise ValueError("needs a share above 0. For a film with no cells, set leukocytes_per_mm2: 0.")
        return mix

    @model_validator(mode="after")
    def _one_kind_of_film(self) -> Self:
        if self.mosaic and (self.cells or self.mix):
            raise ValueError("has a `mosaic`, which brings its own cells. Remove `cells` and `mix`.")
        if self.mosaic and (self.fields or self.tongue or self.blank):
            raise ValueError(
                "has a `mosaic`, which is the whole film. Remove `fields`, `tongue` and `blank`."
            )
        if self.fields and (self.stain or self.red_cells != "normal"):
            raise ValueError("has `fields`, which bring their own red cells. Remove `red_cells` and `stain`.")
        drawn = [key for key in _OF_DRAWN_FILM if getattr(self, key) != Simulation.model_fields[key].default]
        if drawn and (self.fields or self.mosaic):
            raise ValueError(
                f"has real film, which brings its own red cells and platelets. Remove `{drawn[0]}`."
            )
        if (percent := sum((self.red_cell_shapes or {}).values()) + self.parasitised_percent) > 100:
            raise ValueError(f"has {percent:g}% of red cells abnormal or parasitised. Give 100% at most.")
        return self


class Protocol(Strict):
    name: str = "Differential"
    hardware: str
    count: int = Field(100, ge=1, le=MAX_COUNT)
    search: SearchName = "auto"
    area: Area | None = None  # None finds the monolayer
    method: str = "network"
    leukocytes_only: bool = False  # else red cells and platelets are assessed too
    max_minutes: float = Field(20, gt=0, le=24 * 60)
    simulation: Simulation | None = None

    def resumed(self) -> Self:
        """Simulated faults strike once, but a thick slide stays thick."""
        if self.simulation is None:
            return self
        faults = tuple(fault for fault in self.simulation.faults if fault.kind == "thick_slide")
        return self.model_copy(update={"simulation": self.simulation.model_copy(update={"faults": faults})})

    @field_validator("area", mode="before")
    @classmethod
    def _auto_area(cls, area: Any) -> Any:
        if not isinstance(area, str):
            return area
        if area.strip().lower() != "auto":
            raise ValueError("should be auto, or a rectangle such as {x_mm: [45, 49], y_mm: [5, 20]}.")
        return None

    @field_validator("method")
    @classmethod
    def _method_or_model(cls, method: str, info: ValidationInfo) -> str:
        if name := built_in_name(method):
            return name
        if not (folder := beside_file(method, info)).is_dir():
            raise ValueError(f"should be {', '.join(METHOD_NAMES)} or a model's folder, not {method!r}.")
        return str(folder)
