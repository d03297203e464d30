import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest

from smearscan.analysis.images.files import images_in, read_image
from smearscan.analysis.images.pixels import crop_cell
from smearscan.analysis.labels import COUNTED_LABELS, FIVE_TYPES
from smearscan.analysis.methods.network.context import probabilities_in_context, softmax
from smearscan.analysis.methods.network.deciding import Film, decide, film_of
from smearscan.analysis.methods.network.glimpses import Glimpse
from smearscan.analysis.methods.network.slide import Slide
from smearscan.analysis.methods.network.sub_labels import suggest_sub_labels
from smearscan.analysis.methods.network.weights import apply_map, read_weights
from smearscan.analysis.methods.registry import load_method

LABELS = (*FIVE_TYPES, "immature_granulocyte", "blast", "nrbc", "smudge", "platelet", "artefact")


def on_one_slide(cells, um_per_px=0.1):
    method = load_method("network")
    method.observe(cells, um_per_px)
    return method.recognise(cells, um_per_px), method.slide_flags()


def chances(**given):
    return dict.fromkeys(LABELS, 0.0) | given


def film(**counts):
    rows = [np.eye(len(LABELS))[LABELS.index(label)] for label in counts]
    cells = np.repeat(rows, list(counts.values()), axis=0)
    return film_of(LABELS, cells, cells)


def share_with(reason, cells):
    return np.mean([reason in cell.review_reasons for cell in on_one_slide(cells)[0]])


@pytest.fixture(scope="module")
def normal(drawn):
    return [cell for label in FIVE_TYPES for cell in drawn[label][:2]]


def test_a_batch_of_one_type_and_a_lone_image_keep_their_label(drawn):
    for label in FIVE_TYPES:
        results, flags = on_one_slide(drawn[label])
        assert [cell.label for cell in results] == [label] * 10
        assert not flags
        assert on_one_slide(drawn[label][:1])[0][0].label == label


def test_debris_is_not_counted(drawn):
    results, _ = on_one_slide(drawn["artefact"] + drawn["platelet"])
    assert not [cell.label for cell in results if cell.label in COUNTED_LABELS]


def test_the_order_of_cells_does_not_matter(drawn):
    cells = [cell for label in LABELS for cell in drawn[label][:3]]
    assert on_one_slide(cells)[0] == on_one_slide(cells[::-1])[0][::-1]


def test_lamp_colour_pixel_size_and_an_eyepiece_rim_change_no_label(normal):
    outside = np.hypot(*(np.indices((256, 256)) - 128)) > 120
    dim = [(cell * (0.7, 0.6, 0.4) * ~outside[..., None]).astype(np.uint8) for cell in normal]
    coarse = [cv2.resize(cell, (102, 102), interpolation=cv2.INTER_AREA) for cell in dim]
    assert [cell.label for cell in on_one_slide(coarse, 0.25)[0]] == list(np.repeat(FIVE_TYPES, 2))


def test_spoilt_cells_are_flagged_and_good_ones_are_not(normal):
    assert sum(cell.needs_review for cell in on_one_slide(normal)[0]) <= 1
    assert share_with("blurred", [cv2.GaussianBlur(cell, (0, 0), 8) for cell in normal]) >= 0.9
    assert share_with("cut by the edge", [crop_cell(cell[:, :135], 128, 128, 0.1) for cell in normal]) >= 0.9
    pairs = [np.minimum(cell, np.roll(normal[0], 90, axis=1)) for cell in normal]
    assert share_with("overlapping cells", pairs) >= 0.7


@pytest.mark.parametrize("channels", [(1, 0, 2), (1, 1, 1)], ids=["green nuclei", "no colour"])
def test_a_strange_stain_flags_the_slide(normal, channels):
    _, flags = on_one_slide([np.ascontiguousarray(cell[..., channels]) for cell in normal])
    assert "Unfamiliar stain" in flags[0]


def test_noise_and_blank_glass_never_pass_as_a_normal_cell():
    noise = np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8)
    for image in (noise, np.zeros_like(noise), np.full_like(noise, 255)):
        (cell,), _ = on_one_slide([image])
        assert cell.label not in FIVE_TYPES
        assert sum(cell.probabilities.values()) == pytest.approx(1)


def test_many_lymphocytes_cannot_hide_a_doubtful_blast():
    logits = np.tile(6 * np.eye(len(LABELS))[1], (200, 1))
    logits[0, LABELS.index("blast")] = 5.5
    probabilities = probabilities_in_context(LABELS, logits, np.ones((200, 1)))[0]
    in_context, alone = (dict(zip(LABELS, row, strict=True)) for row in (probabilities, softmax(logits[0])))
    assert in_context["blast"] < 0.05
    assert "possible blast" in decide(in_context, alone, 1.0, []).review_reasons


def test_the_slide_can_add_a_blast_warning():
    alone = dict(zip(LABELS, np.eye(len(LABELS))[1], strict=True))
    assert not decide(alone, alone, 1.0, []).needs_review
    in_context = alone | {"lymphocyte": 0.9, "blast": 0.1}
    assert decide(in_context, alone, 1.0, []).review_reasons == ("possible blast",)


def test_a_few_cells_cannot_rule_out_a_film_of_blasts():
    doubtful = chances(lymphocyte=0.97, blast=0.03)
    assert decide(doubtful, doubtful, 1.0, [], film(lymphocyte=3)).needs_review
    assert not decide(doubtful, doubtful, 1.0, [], film(lymphocyte=50)).needs_review


@pytest.mark.parametrize(("lowest", "highest", "flagged"), [(0, 0.03, 0), (0.05, 0.12, 3), (0.15, 0.3, 100)])
def test_where_every_cell_is_a_little_like_a_blast_only_the_likest_are_flagged(lowest, highest, flagged):
    cells = [chances(lymphocyte=1 - blast, blast=blast) for blast in np.linspace(lowest, highest, 100)]
    rows = np.array([list(cell.values()) for cell in cells])
    results = [decide(cell, cell, 1.0, [], film_of(LABELS, rows, rows)) for cell in cells]
    assert [cell.needs_review for cell in results] == [False] * (100 - flagged) + [True] * flagged


def test_no_monocyte_passes_unseen_on_a_film_of_blasts():
    monocyte = chances(monocyte=1)
    assert decide(monocyte, monocyte, 1.0, [], film(blast=30, monocyte=70)).needs_review
    assert not decide(monocyte, monocyte, 1.0, [], film(blast=2, monocyte=98)).needs_review


@pytest.mark.parametrize(
    ("neutrophil_chance", "counts", "flagged"),
    [
        (0.0, {"neutrophil": 60, "lymphocyte": 35, "eosinophil": 5}, False),
        (0.1, {"neutrophil": 60, "lymphocyte": 35, "eosinophil": 5}, True),
        (0.0, {"neutrophil": 10, "lymphocyte": 35, "eosinophil": 55}, True),
        (0.0, {"eosinophil": 50}, False),
    ],
)
def test_an_eosinophil_that_may_be_a_pink_neutrophil_is_flagged(neutrophil_chance, counts, flagged):
    cell = chances(eosinophil=1 - neutrophil_chance, neutrophil=neutrophil_chance)
    assert ("possible neutrophil" in decide(cell, cell, 1.0, [], film(**counts)).review_reasons) == flagged


def flagged_among(cells):
    rows = np.array([list(cell.values()) for cell in cells])
    slide = film_of(LABELS, rows, rows)
    return np.array([decide(cell, cell, 1.0, [], slide).needs_review for cell in cells])


def test_no_single_blast_tips_a_film_into_flagging_its_other_cells():
    others = [chances(lymphocyte=1 - blast, blast=blast) for blast in np.geomspace(0.001, 0.06, 100)]
    flagged = [flagged_among(others + [chances(blast=1)] * blasts)[:100].sum() for blasts in range(30)]
    assert set(np.diff(flagged)) <= {0, 1, 2}
    assert (flagged[0], flagged[-1]) == (3, sum(cell["blast"] >= 0.02 for cell in others))


def test_doubtful_blasts_raise_less_suspicion_of_other_cells_than_plain_ones():
    others = [chances(lymphocyte=1 - blast, blast=blast) for blast in np.geomspace(0.001, 0.06, 90)]
    doubtful, plain = (
        flagged_among(others + [chances(blast=share, basophil=1 - share)] * 15)[:90].sum()
        for share in (0.55, 1)
    )
    assert doubtful < plain


def test_more_eosinophils_are_doubted_as_they_outnumber_neutrophils_further():
    eosinophils = [chances(eosinophil=1 - share, neutrophil=share) for share in np.linspace(0, 0.01, 30)]
    flagged = {
        neutrophils: flagged_among(
            eosinophils + [chances(neutrophil=1)] * neutrophils + [chances(lymphocyte=1)] * 20
        )
        for neutrophils in (20, 19, 14, 10)
    }
    assert [each.sum() for each in flagged.values()] == [0, 2, 13, 30]
    assert flagged[19][28:30].all()


def test_a_cut_cell_is_a_blast_only_among_blasts():
    blast, cut = chances(blast=1), ["cut by the edge"]
    alone = decide(blast, blast, 1.0, cut)
    assert (alone.label, alone.review_reasons) == ("unidentified", ("possible blast", *cut))
    assert decide(blast, blast, 1.0, cut, Film(many_blasts=True)).label == "blast"


def test_a_cell_unlike_any_known_is_a_blast_only_among_blasts():
    blast = chances(blast=1)
    alone = decide(blast, blast, 0.35, [])
    assert (alone.label, alone.review_reasons) == ("unidentified", ("possible blast", "unfamiliar cell"))
    assert decide(blast, blast, 0.35, [], Film(many_blasts=True)).label == "blast"


def test_a_stain_that_makes_images_blast_like_cannot_hide_the_cell_that_stands_out_beside_them():
    alone = [chances(lymphocyte=1 - blast, blast=blast) for blast in np.linspace(0.1, 0.25, 100)]
    beside = [chances(lymphocyte=0.94, blast=0.06), *[chances(lymphocyte=1)] * 99]
    slide = film_of(LABELS, *(np.array([list(cell.values()) for cell in each]) for each in (beside, alone)))
    flagged = [decide(*cell, 1.0, [], slide).needs_review for cell in zip(beside, alone, strict=True)]
    assert np.flatnonzero(flagged).tolist() == [0, 97, 98, 99]


@pytest.mark.parametrize(("confidence", "flagged"), [(0.7, True), (0.9, False)])
def test_a_label_chosen_against_the_image_is_flagged_unless_the_slide_is_sure(confidence, flagged):
    beside, alone = (chances(monocyte=share, lymphocyte=1 - share) for share in (confidence, 0.2))
    assert decide(beside, alone, 1.0, []).needs_review == flagged
    assert not decide(beside, beside, 1.0, []).needs_review


def test_cut_normal_cells_are_not_called_blasts(normal):
    cut = [crop_cell(cell[:, :edge], min(128, edge - 15), 128, 0.1) for cell in normal for edge in (115, 135)]
    assert "blast" not in [cell.label for cell in on_one_slide(cut)[0]]


@pytest.mark.parametrize("um_per_px", [0.075, 0.125])
def test_a_pixel_size_a_quarter_off_changes_no_label(normal, um_per_px):
    assert [cell.label for cell in on_one_slide(normal, um_per_px)[0]] == list(np.repeat(FIVE_TYPES, 2))


@pytest.mark.parametrize("others", ["segmented", "band"])
def test_a_doubtful_neutrophil_takes_the_sub_label_that_the_slide_favours(others):
    weights = replace(read_weights(None)[0], sub_labels=("segmented", "band"), sub_label_map=np.eye(3, 2))
    clear, doubtful = ([4, 0], [0, 0.5]) if others == "segmented" else ([0, 4], [0.5, 0])
    features = np.array([doubtful, *[clear] * 40, clear[::-1]])
    first, *_, last = suggest_sub_labels(weights, ["neutrophil"] * 42, features)
    assert first == others != last
    assert suggest_sub_labels(weights, ["neutrophil", "monocyte"], features[:2]) == [last, ""]


def test_reconsidering_gives_what_the_whole_slide_would(drawn):
    cells = [cell for label in LABELS for cell in drawn[label][:2]]
    method, early = load_method("network"), []
    for cell in cells:
        method.observe([cell], 0.1)
        early += method.recognise([cell], 0.1)
    assert method.reconsider(early) == on_one_slide(cells)[0] != early


def test_a_thing_is_counted_if_it_is_likelier_a_leukocyte_than_not():
    parasite = chances(lymphocyte=0.4, platelet=0.3, artefact=0.2, smudge=0.1)
    leukocyte = chances(artefact=0.4, lymphocyte=0.35, monocyte=0.25)
    cells = [decide(each, each, 1.0, []) for each in (parasite, leukocyte)]
    assert [(cell.label, cell.needs_review) for cell in cells] == [("platelet", True), ("lymphocyte", True)]


@pytest.mark.parametrize("label", ["platelet", "artefact", "smudge"])
def test_nothing_leaves_the_count_unseen_while_either_chance_is_doubtful(label):
    sure, doubtful = (chances(**{label: share}, lymphocyte=1 - share) for share in (0.95, 0.8))
    assert not decide(sure, sure, 1.0, []).needs_review
    assert decide(doubtful, sure, 1.0, []).needs_review
    assert decide(sure, doubtful, 1.0, []).needs_review


def test_what_fits_no_class_is_unidentified():
    even = dict.fromkeys(LABELS, 1 / len(LABELS))
    cell = decide(even, even, 1.0, [])
    assert (cell.label, cell.needs_review) == ("unidentified", True)


def test_real_cells_are_recognised_and_real_blasts_shown(data):
    def cells(folder):
        return [read_image(path) for path in images_in(data / "cells" / folder)[:15]]

    for lab in ("pbc", "raabin"):
        results, flags = on_one_slide([cell for label in FIVE_TYPES for cell in cells(f"{lab}/val/{label}")])
        assert np.mean(np.repeat(FIVE_TYPES, 15) == [cell.label for cell in results]) >= 0.93
        assert not flags
    assert sum(cell.needs_review for cell in on_one_slide(cells("munich/test/blast"))[0]) >= 14


def test_real_infected_red_cells_stay_out_of_the_count(data):
    """In fields that were held out of training."""
    folder = data / "fields" / "iml"
    names = [path.name for path in sorted(folder.glob("*.jpg"))[100:120]]
    with (folder / "boxes.csv").open(encoding="utf-8") as table:
        boxes = [row for row in csv.reader(table) if row[0] in names and row[1] != "red_cell"]
    cells = [
        crop_cell(read_image(folder / name), *np.array(box, float).reshape(2, 2).mean(0), 0.115)
        for name, _, *box in boxes
    ]
    labels = [cell.label for cell in on_one_slide(cells, 0.115)[0]]
    assert labels.count("artefact") >= 0.9 * len(labels) > 10


@pytest.mark.parametrize("normal_type", ["basophil", "lymphocyte"])
def test_like_cells_that_are_torn_between_blast_and_a_normal_type_do_not_tip_each_other(normal_type):
    weights = read_weights(None)[0]
    examples = dict(zip(weights.labels, weights.examples.astype(np.float32), strict=True))
    others = np.vstack([examples[label][:16] for label in FIVE_TYPES if label != normal_type])
    pair = [weights.labels.index(label) for label in ("blast", normal_type)]
    blast, normal = (examples[weights.labels[column]] for column in pair)
    cells = 0.4 * normal[:20] + 0.6 * normal.mean(0)
    torn = 0
    for share in np.linspace(0.3, 0.7, 17):
        moved = cells + share * (blast.mean(0) - normal.mean(0))
        slide = Slide(weights)
        glimpses = [Glimpse(row.tobytes(), row, weights.stains[0], np.nan) for row in (*moved, *others)]
        for glimpse in glimpses:
            slide.add(glimpse)
        together = [slide.recognise(glimpse) for glimpse in glimpses[:20]]
        if 0.35 < softmax(apply_map(weights.class_map, moved))[:, pair[0]].mean() < 0.65:
            torn += 1
            assert 0.1 < np.mean([cell.probabilities["blast"] for cell in together]) < 0.9
            assert all(cell.needs_review for cell in together)
    assert torn
