"""The lines of `events.jsonl`.

Positions are slide micrometres for a scan, and micrometres from the image's top left corner for saved
fields. `t_s` is the rig's clock, which runs on through a resume. File names are relative to the run folder.
"""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from smearscan.analysis.cell_measurements import Measurements
from smearscan.analysis.labels import ALL_LABELS
from smearscan.analysis.record.blood_count import NO_BLOOD_COUNT, BloodCount

FORMAT_VERSION = 3
FIRST_FORMAT_WITH_FILM = 3

Status = Literal["complete", "short", "failed", "stopped"]


def _known_label(label: str) -> str:
    if label not in ALL_LABELS:
        raise ValueError(f"'{label}' is not a label")
    return label


Label = Annotated[str, AfterValidator(_known_label)]
# File names and arguments may hold bytes that are not Unicode, and JSON cannot.
Text = Annotated[str, BeforeValidator(lambda text: str(text).encode(errors="backslashreplace").decode())]
# Runs are passed between labs, so a name in one must not lead out of its folder.
FileName = Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*\.(jpg|png)$")]


def local_now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class BaseEvent(Record):
    t_s: float


class RunStarted(BaseEvent):
    kind: Literal["started"] = "started"
    format_version: int = FORMAT_VERSION
    software_version: str
    run_id: str
    started_at: datetime
    name: Text
    sample: Text
    origin: Literal["microscope", "simulator", "images"]
    target_count: int | None  # None counts every cell
    method: str
    model_hash: str
    known_labels: tuple[str, ...]
    blood_count: BloodCount = NO_BLOOD_COUNT  # a reviewer can enter another
    protocol: dict[str, Any] = {}
    profile: dict[str, Any] = {}

    @property
    def assesses_film(self) -> bool:
        """Whether red cells and platelets are looked at. A run from before they could be stays without."""
        return self.format_version >= FIRST_FORMAT_WITH_FILM and not self.protocol.get("leukocytes_only")


class RunResumed(BaseEvent):
    kind: Literal["resumed"] = "resumed"
    target_count: int | None
    at: datetime | None = None  # filled in by the recorder


class PhaseBegan(BaseEvent):
    kind: Literal["phase"] = "phase"
    phase: str  # as the operator reads it: "Finding the monolayer"


class FocusMeasured(BaseEvent):
    kind: Literal["focus"] = "focus"
    x_um: float
    y_um: float
    z_um: float
    error_um: float
    shift_um: float = 0  # by which the whole slide was seen to have moved in Z since the earlier points
    on_cell: bool = False  # else on a whole field
    in_passing: bool = False  # from the frames of a glide
    lifted_um: float = 0  # how far Z had been driven toward the slide, in all


class AreaChosen(BaseEvent):
    """The part of the slide that the search may cover, and where along X it starts."""

    kind: Literal["area"] = "area"
    x_um: tuple[float, float]
    y_um: tuple[float, float]
    start_x_um: float
    first_side: Literal[-1, 1] = 1  # the way along X that the lanes go first
    monolayer_density: float | None = None  # optical, by which each frame is judged
    tail_x_um: float | None = None  # where the film should have thinned into its tail
    search: str


class StretchSearched(BaseEvent):
    """A straight stretch of track along Y. Every cell in it is recorded or listed in `pending_um`."""

    kind: Literal["searched"] = "searched"
    x_um: float
    from_y_um: float
    to_y_um: float
    width_um: float
    pending_um: tuple[tuple[float, float], ...] = ()
    skipped: str = ""  # why its cells were left out


class SightingVisited(BaseEvent):
    """What became of a place where the search saw something."""

    kind: Literal["visited"] = "visited"
    x_um: float
    y_um: float
    outcome: Literal["captured", "known", "outside", "blurred", "nothing"]


class CellsMoved(BaseEvent):
    """Cells that were recorded after the stage had slipped, and what must be added to their places."""

    kind: Literal["moved"] = "moved"
    ids: tuple[int, ...]
    dx_um: float
    dy_um: float


class FieldKept(BaseEvent):
    """A small picture of a searched field with what was found in it, for the check of cell location."""

    kind: Literal["field"] = "field"
    x_um: float
    y_um: float
    image: FileName
    um_per_px: float
    found_px: tuple[tuple[float, float], ...]
    size_px: tuple[int, int] | None = None
    piece: int = 0  # a wide frame is kept as several pictures, numbered from 0
    corner_px: tuple[float, float] = (0, 0)  # of the picture, from the frame's centre at `x_um`, `y_um`


class Suggestion(Record):
    """What the machine takes a cell for."""

    id: int
    label: Label
    sub_label: str = ""
    confidence: float
    probabilities: dict[str, float]
    review_reasons: tuple[str, ...]


class CellRecorded(Suggestion, BaseEvent):
    """`t_s` is when the saved frame arrived. Ids run from 1 in the order of counting."""

    kind: Literal["cell"] = "cell"
    x_um: float
    y_um: float
    z_um: float | None
    source: Text = ""
    # The review reasons that are not the method's, and so outlast a relabelling. Format 1 has none.
    capture_reasons: tuple[str, ...] | None = None
    measurements: Measurements | None
    image: FileName
    um_per_px: float
    working_um_per_px: float | None = None  # at which it was recognised, where the red cells set that
    outline_px: tuple[tuple[int, int], ...] = ()  # in `image`
    field_image: FileName  # the cell among its neighbours
    field_um_per_px: float
    field_px: tuple[float, float]  # the cell's centre in `field_image`

    @property
    def recognised_at_um_per_px(self) -> float:
        return self.working_um_per_px or self.um_per_px


class CellsRelabelled(BaseEvent):
    """Suggestions that replace earlier ones, now that the method has seen more of the slide."""

    kind: Literal["relabelled"] = "relabelled"
    suggestions: tuple[Suggestion, ...]


class FilmPicture(Record):
    """A field, or a piece of a large one, at the camera's full resolution."""

    image: FileName
    corner_px: tuple[int, int]  # in the field
    size_px: tuple[int, int]


class FilmAssessed(BaseEvent):
    """The red cells and platelets of one field. Each kind has ids from 1, through all fields."""

    kind: Literal["film"] = "film"
    source: Text = ""
    cell_id: int | None = None  # of the cell that a scan took the frame for
    at_tail: bool = False
    clumps_only: bool = False  # the frame is no fair sample of anything else
    not_monolayer: str = ""  # why shapes and numbers cannot be judged here
    um_per_px: float
    size_px: tuple[int, int]
    first_pixel_um: tuple[float, float]
    pixel_steps_um: tuple[tuple[float, float], tuple[float, float]]  # of one pixel right, and of one down
    red_cells: str  # packed by `film_rows`
    platelets: str
    pictures: tuple[FilmPicture, ...] = ()
    red_cell_images: dict[int, FileName] = {}  # close-ups, by id
    platelet_images: dict[int, FileName] = {}
    # Those of earlier fields that this one shows better, and that count there no longer.
    replaced_red_cells: tuple[int, ...] = ()
    replaced_platelets: tuple[int, ...] = ()


class FaultNoticed(BaseEvent):
    """A passing fault that the run got over. A lasting one is the reason in `RunEnded`."""

    kind: Literal["fault"] = "fault"
    message: Text


class FlagRaised(BaseEvent):
    kind: Literal["flag"] = "flag"
    message: Text
    doubts_labels: bool = False  # such a doubt is settled by a signature


class RunEnded(BaseEvent):
    kind: Literal["ended"] = "ended"
    status: Status
    reason: Text


Event = Annotated[
    RunStarted
    | RunResumed
    | PhaseBegan
    | FocusMeasured
    | AreaChosen
    | StretchSearched
    | SightingVisited
    | CellsMoved
    | FieldKept
    | CellRecorded
    | CellsRelabelled
    | FilmAssessed
    | FaultNoticed
    | FlagRaised
    | RunEnded,
    Field(discriminator="kind"),
]
