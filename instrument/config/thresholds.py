"""Every judgement that a scan makes of the film and the optics, with where its figure came from.

A profile's `thresholds` section overrides them, and each run stores those that it used. None has been tried
on a real bench. `analysis/images/sharpness.py` defines contrast, sharpness and blur.
"""

from typing import Annotated

from pydantic import Field, PositiveFloat

from smearscan.analysis.yaml_files import Strict
from smearscan.instrument.config.values import Span

Share = Annotated[float, Field(gt=0, lt=1)]


class Thresholds(Strict):
    # Reaching the film. These three guard the objective, so they can only be made stricter.
    # Unevenness grows as this power of nearness: 3 by theory, and 2.6 to 3.5 in two simulators.
    unevenness_power: float = Field(3.25, ge=3.25, le=6)
    # Standard errors by which that growth must be shown. About 1 in 100 by chance, at each test.
    evidence_sigmas: float = Field(2.3, ge=2.3, le=6)
    # Past the blind limit, the film of an upside-down slide lies 1,300 µm on, give or take seat and tilt.
    upside_down_um: float = Field(1150, ge=850, le=1150)

    # Along the slide, where the objective may rise. A clip covers about 5 mm, and the nose is 3 mm wide.
    between_clips_mm: Span = (8, 67)

    # Two places differ in stain if they differ by this much beyond the measured noise. A lamp may drift by
    # 2% over a survey, and a webcam's colour wanders by 0.2%.
    least_darkening: PositiveFloat = 0.03
    least_tint: PositiveFloat = 0.006

    # Contrast. A pale film through a gamma of 2.2 has 0.02 in focus in the simulator, and bare glass 0.002.
    film_in_sight_contrast: PositiveFloat = 0.015
    least_cell_contrast: PositiveFloat = 0.006
    glass_contrast_share: Share = 0.06  # of the monolayer's; film 30 µm from focus still has 0.1
    cells_over_noise: PositiveFloat = 4  # twice the noise in amplitude

    # At best focus a film must pass both. Real fields have a coarse sharpness of -3.3 to -5.3 and a crispness
    # of -0.3 to -1.4. With no oil, simulated ones have a crispness under -2.1; oiled rouleaux are as
    # little sharp as -6.
    least_coarse_sharpness: float = -6.3
    least_crispness: float = -1.92
    oil_follows_within_s: float = Field(3.5, ge=0, le=30)  # users of oil lenses report 2 to 3 s

    # Fine blur. In the simulator these stand for about 0.4, 0.5 and 0.8 µm of defocus.
    in_focus_blur: PositiveFloat = 0.7
    near_focus_blur: PositiveFloat = 1.0
    out_of_focus_blur: PositiveFloat = 1.7
    # Coarse blur: about 1, 1.7 and 3 µm. No oil gives about 2.
    slight_blur: PositiveFloat = 0.7
    heavy_blur: PositiveFloat = 1.5
    unsearchable_blur: PositiveFloat = 2.6
    # The smear at which the locator still finds every simulated leukocyte.
    most_smear_um: PositiveFloat = 2.0

    # The monolayer, by the share of red cells that are overlapped. Real monolayer fields have a median of
    # 0.06, and nine in ten are under 0.21. Simulated films twice as thick have 0.3 to 0.6.
    monolayer_overlapped: Share = 0.11  # plainly one layer; a film with more is judged by its own best
    poor_overlapped: Share = 0.35  # the run is flagged
    thick_overlapped: Share = 0.65
    # The share of a field that lies in gaps between red cells. In simulated films of real and of drawn cells,
    # the monolayer has 0.02 to 0.09, and the tail 0.1 to 0.4.
    gap_share: Share = 0.095
    usual_red_cells_per_mm2: PositiveFloat = 6000  # in a monolayer; patients have half to twice as many
    # Film against the monolayer's middle: where islands close up, and where cells begin to lie in two layers.
    monolayer_thickness: Span = (0.8, 1.22)

    # The scale against the calibration's. Sizes, and so labels, follow it; calibration is good to 0.5%.
    scale_tolerance: Share = 0.04
    # The level of bare glass, of 255, outside which the exposure is set again.
    glass_level: Span = (165, 246)
