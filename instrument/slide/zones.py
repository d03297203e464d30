"""Choosing where along the film to look next, and where its monolayer is. No hardware here."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from smearscan.instrument.config.thresholds import Thresholds
from smearscan.instrument.errors import RunShort
from smearscan.instrument.slide.geometry import SLIDE_UM
from smearscan.instrument.slide.wedge import THICK_RIM, THIN_RIM, Field, Wedges

STEP_UM = 3200  # past what has been seen, so that focus can follow
FINEST_STEP_UM = 400
NOVEL_UM = 1500  # a probe closer to another mostly repeats it
MOST_PROBES = 20
SURE = 0.9  # that a place is in the monolayer
WELL_INSIDE = (THIN_RIM + 0.04, THICK_RIM - 0.1)  # lanes need some room
TRAVEL_UM = 12_000  # that takes as long as a probe
BEST_THICKNESS = 1.08  # as a film is thinner toward its sides
ROOM_FOR_LANES = (0.92, 1.24)
START_WITHIN_UM = 1200  # of a probe
TAIL_THICKNESS = 0.55
FURTHEST_TAIL_UM = 15_000
THINNED = 0.55
HEAPS_TO_FOLLOW = 3  # probes
UNEVEN = 1.5  # times the usual gaps
LEAST_OF_USUAL, MOST_OF_USUAL = 0.2, 2.0  # red cells per mm² in any monolayer


@dataclass(frozen=True)
class Probe:
    x_um: float
    fields: tuple[Field, ...] = ()  # none on glass

    @property
    def per_mm2(self) -> float:
        return sum(each.red_cells for each in self.fields) / sum(each.area_mm2 for each in self.fields)

    @property
    def overlapped(self) -> float:
        weights = [each.red_cells + 1e-6 for each in self.fields]
        return float(np.average([each.overlapped for each in self.fields], weights=weights))


@dataclass(frozen=True)
class Monolayer:
    probe: Probe
    start_x_um: float  # of the first lane
    film_density: float  # in its middle
    room_toward: int  # the way along X in which more of it lies
    tail_x_um: float  # where the film is likely to have broken into islands
    has_zones: bool  # a tiny film has no head or tail to leave out
    doubt: str = ""  # why even this part is poor


def choose_monolayer(
    first: Probe, probe: Callable[[float], Probe], thinner_toward: int, limits: Thresholds
) -> Monolayer:
    wedges = Wedges((0, SLIDE_UM[0]), thinner_toward, limits)
    probes = [first]
    while True:
        wedges.add(probes[-1].x_um, probes[-1].fields)
        walk = _Walk(probes, wedges)
        if len(probes) == MOST_PROBES or (x_um := walk.next_x_um(limits)) is None:
            return _judged(walk.best(), limits)
        probes.append(probe(x_um))


class _Walk:
    """What the probes say so far, at each place of a row that runs a step past the film that was seen."""

    def __init__(self, probes: list[Probe], wedges: Wedges) -> None:
        self._wedges = wedges
        self._probes, self._film = probes, [each for each in probes if each.fields]
        seen_um = [each.x_um for each in self._film or probes[:1]]
        glass_um = [each.x_um for each in probes if not each.fields]
        low_um = max([min(seen_um) - STEP_UM, *(x_um for x_um in glass_um if x_um < min(seen_um))])
        high_um = min([max(seen_um) + STEP_UM, *(x_um for x_um in glass_um if x_um > max(seen_um))])
        self._is_tiny = high_um - low_um < STEP_UM
        row_um = np.linspace(low_um, high_um, round((high_um - low_um) / FINEST_STEP_UM) + 1)
        probed_um = np.array([each.x_um for each in probes])
        fresh_um = row_um[np.abs(row_um[:, None] - probed_um).min(axis=1) > 0.9 * FINEST_STEP_UM]
        self._x_um = np.concatenate([[each.x_um for each in self._film], fresh_um])
        self._chances, self._thickness, tailward = wedges.likeliest(self._x_um)
        self._likeliest_tailward = 1 if self._chances @ tailward > 0 else -1
        inside = (self._thickness > WELL_INSIDE[0]) & (self._thickness < WELL_INSIDE[1])
        self._sureness = self._chances @ inside

    def next_x_um(self, limits: Thresholds) -> float | None:
        """None once no further probe would help."""
        probed = len(self._film)
        fresh_um, sureness = self._x_um[probed:], self._sureness[probed:]
        if not len(fresh_um):
            return None
        if x_um := self._toward_unseen_tail_um(limits) or self._past_heaps_um(limits):
            return x_um
        if self._sureness[:probed].max(initial=0) > SURE:
            best, tailward = self._film[self._sureness[:probed].argmax()], self._likeliest_tailward
            is_last = best is max(self._probes, key=lambda each: tailward * each.x_um)
            may_improve = is_last and best.overlapped > limits.monolayer_overlapped
            return best.x_um + tailward * STEP_UM * 2 / 3 if may_improve else None
        if sureness.max() > SURE or len(self._probes) == MOST_PROBES - 1:
            return float(fresh_um[sureness.argmax()])
        # Wedges are best told apart where they disagree most. Far from the rims, all look alike.
        near_rims = np.clip(self._thickness[:, probed:], 0.3, 1.9)
        doubt = np.sqrt(self._chances @ (near_rims - self._chances @ near_rims) ** 2)
        away_um = np.abs(fresh_um[:, None] - [each.x_um for each in self._probes])
        novelty = np.minimum(away_um.min(axis=1) / NOVEL_UM, 1)
        worth = (doubt * novelty + 0.1 * sureness) / (1 + away_um[:, -1] / TRAVEL_UM)
        return float(fresh_um[worth.argmax()])

    def _past_heaps_um(self, limits: Thresholds) -> float | None:
        """A film's head has a thin rim, which can pass for its tail. So heaps are followed to their end."""
        heaps = sum(_is_heaped(each, limits) for each in self._film)
        if heaps >= HEAPS_TO_FOLLOW and _is_heaped(self.best().probe, limits):
            for way in (1, -1):
                end = max(self._probes, key=lambda each: way * each.x_um)
                if end.fields and end.overlapped > limits.poor_overlapped:
                    return end.x_um + way * STEP_UM
        return None

    def _toward_unseen_tail_um(self, limits: Thresholds) -> float | None:
        """Crowded film is the best that there is only once the film has been seen to thin."""
        film = [each for each in self._film if each.per_mm2 > LEAST_OF_USUAL * limits.usual_red_cells_per_mm2]
        if not film or any(each.overlapped < 2 * limits.monolayer_overlapped for each in film):
            return None
        if min(each.per_mm2 for each in film) < THINNED * max(each.per_mm2 for each in film):
            return None
        tailward = self._likeliest_tailward
        for way in (tailward, -tailward):
            end = max(self._probes, key=lambda each: way * each.x_um)
            if end.fields:
                return end.x_um + way * STEP_UM
        return None

    def best(self) -> Monolayer:
        film = self._film
        if not any(each.per_mm2 for each in film):
            raise RunShort("no film found: what came into focus shows no red cells")
        sureness, thickness = self._sureness[: len(film)], self._chances @ self._thickness[:, : len(film)]
        if self._is_tiny:  # it has no zones, so its middle is best
            probed_um = self._x_um[: len(film)]
            sureness, thickness = 1 - np.abs(probed_um - probed_um.mean()) / (2 * STEP_UM), np.ones(len(film))
        best = int((sureness - 0.5 * np.abs(thickness - BEST_THICKNESS)).argmax())
        # Medians, as a field at the rim of a hole has less.
        densities = np.array([np.median([field.film_density for field in each.fields]) for each in film])
        in_middle = np.average(
            densities / np.clip(thickness, THIN_RIM, THICK_RIM) ** 0.7, weights=sureness**2 + 1e-9
        )
        tailward = self._likeliest_tailward
        onward_um = film[best].x_um + tailward * np.arange(
            -START_WITHIN_UM, FURTHEST_TAIL_UM, FINEST_STEP_UM / 2
        )
        chances, onward, _ = self._wedges.likeliest(onward_um)
        away = np.abs(onward_um - film[best].x_um) / START_WITHIN_UM
        has_room = chances @ ((onward > ROOM_FOR_LANES[0]) & (onward < ROOM_FOR_LANES[1]))
        low_um, high_um = min(each.x_um for each in film), max(each.x_um for each in film)
        is_seen = (away <= 1) & (onward_um >= low_um) & (onward_um <= high_um) & (not self._is_tiny)
        start = int(np.where(is_seen, has_room - 0.1 * away, -1 - away).argmax())
        return Monolayer(
            film[best],
            start_x_um=float(onward_um[start]),
            room_toward=tailward if chances @ onward[:, start] > (THIN_RIM + THICK_RIM) / 2 else -tailward,
            film_density=float(in_middle),
            has_zones=not self._is_tiny,
            tail_x_um=float(onward_um[np.abs(chances @ onward - TAIL_THICKNESS).argmin()]),
        )


def _is_heaped(probe: Probe, limits: Thresholds) -> bool:
    is_crowded = probe.per_mm2 > MOST_OF_USUAL * limits.usual_red_cells_per_mm2
    return is_crowded and probe.overlapped > limits.thick_overlapped


def _judged(found: Monolayer, limits: Thresholds) -> Monolayer:
    best, usual = found.probe, limits.usual_red_cells_per_mm2
    is_heaped = _is_heaped(best, limits)
    if is_heaped or best.per_mm2 < LEAST_OF_USUAL * usual:
        raise RunShort(
            f"no monolayer found: the film is too {'thick' if is_heaped else 'thin'}, with "
            f"{best.per_mm2:.0f} red cells per mm² and {best.overlapped:.0%} of them overlapped at best"
        )
    if best.overlapped > limits.poor_overlapped:
        return replace(
            found, doubt=f"{best.overlapped:.0%} of the red cells overlap even in the film's best part"
        )
    if min(field.gap_share for field in best.fields) > UNEVEN * limits.gap_share:
        return replace(found, doubt="its red cells lie unevenly where they are one layer")
    return found
