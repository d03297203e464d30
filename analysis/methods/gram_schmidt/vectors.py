"""The three sets of colours behind the weight vectors: found from a lab's images, or given by hand."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Annotated

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from scipy.cluster.vq import kmeans

from smearscan.analysis.errors import InputError
from smearscan.analysis.methods.features.cell_colours import stained_pixels
from smearscan.analysis.methods.features.patch import WHITE, Patch
from smearscan.analysis.methods.features.regions import overlap
from smearscan.analysis.methods.gram_schmidt.nucleus import NucleusFinder, majority, weight_vector
from smearscan.analysis.methods.segmentation import cell_and_nucleus

CYTOPLASM_COLOURS = 7
RED_CELL_COLOURS = 3
SHORTLIST = 14
LARGEST_FILE_BYTES = 10_000
EXAMPLE = "- {nucleus: [95, 45, 130], others: [[205, 165, 165], [170, 150, 180]]}"

Level = Annotated[float, Field(ge=0, le=255)]
Colour = tuple[Level, Level, Level]


class ColourSet(BaseModel):
    model_config = ConfigDict(extra="forbid")

    nucleus: Colour
    others: tuple[Colour, Colour]

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, given: object) -> object:
        return {key.lower(): value for key, value in given.items()} if isinstance(given, dict) else given


def find_colours(patches: Sequence[Patch], paper: bool) -> np.ndarray:
    """The untrained segmentation does the operator's clicking.

    It gives the colours of nuclei, cytoplasm and red cells. Each pair of unwanted colours makes a set, and
    the three sets whose majority best matches those nuclei are kept.
    """
    samples = []
    for patch in patches:
        cell, nucleus = cell_and_nucleus(patch)
        regions = (nucleus, cell & ~nucleus, stained_pixels(patch) & ~cell)
        if all(region.any() for region in regions):
            samples.append((patch, nucleus, [np.median(patch.rgb[region], axis=0) for region in regions]))
    if not samples:
        raise InputError(
            "No nucleus was found in the images. Check --um-per-px, and that they are in colour."
        )
    nuclei, cytoplasms, red_cells = np.array([colours for _, _, colours in samples]).swapaxes(0, 1)
    unwanted = [*_typical(cytoplasms, CYTOPLASM_COLOURS), *_typical(red_cells, RED_CELL_COLOURS), [WHITE] * 3]
    sets = np.array([[nuclei.mean(axis=0), *pair] for pair in combinations(unwanted, 2)])

    finder = NucleusFinder(sets, paper)
    wanted = [nucleus[::2, ::2].copy() for _, nucleus, _ in samples]
    found = [
        [finder.candidate(patch, colours)[::2, ::2].copy() for patch, _, _ in samples] for colours in sets
    ]

    def agreement(trio: Sequence[int]) -> float:
        return sum(
            map(overlap, map(majority, *(found[index] for index in trio), strict=True), wanted, strict=True)
        )

    shortlist = sorted(range(len(sets)), key=lambda index: -agreement([index] * 3))[:SHORTLIST]
    return sets[list(max(combinations(shortlist, 3), key=agreement))]


def _typical(colours: np.ndarray, count: int) -> np.ndarray:
    return kmeans(colours, min(count, len(colours)), seed=0)[0]


def read_colours(path: Path, glass: np.ndarray) -> np.ndarray:
    """Three sets from a YAML file, as a colour picker reads them in images whose clear glass is `glass`."""
    mend = f"Give three lines such as: {EXAMPLE}"
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise InputError(f"{path}: too large for a file of vectors. {mend}")
        # Every scalar is read as text, so that 045 is not taken for an octal number.
        listed = yaml.load(path.read_bytes(), yaml.BaseLoader)
        sets = TypeAdapter(Annotated[list[ColourSet], Field(min_length=3, max_length=3)]).validate_python(
            listed
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not readable as YAML ({' '.join(str(error).split())}). {mend}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = (
            f"set {int(fault['loc'][0]) + 1}, {''.join(map(str, fault['loc'][1:2]))}: "
            if fault["loc"]
            else ""
        )
        raise InputError(f"{path}: {place}{fault['msg']}. {mend}") from error
    colours = np.array([[each.nucleus, *each.others] for each in sets]) * WHITE / glass
    for number, (wanted, *unwanted) in enumerate(colours, 1):
        if weight_vector(wanted, np.array(unwanted)) @ wanted < 0.5:
            raise InputError(
                f"{path}: set {number}: the nucleus's colour is a mix of the others. Pick it again."
            )
    return colours
