import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from smearscan.analysis.errors import InputError
from smearscan.analysis.methods import network
from smearscan.analysis.methods.model_folder import read_model, write_model
from smearscan.analysis.methods.network.weights import BUILT_IN_FOLDER
from smearscan.analysis.methods.registry import load_method


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(BUILT_IN_FOLDER, tmp_path / "modèle")


def test_methods_are_named_in_any_case():
    assert [load_method(name).name for name in ("Network", "GRAM-SCHMIDT")] == ["network", "gram-schmidt"]
    with pytest.raises(InputError, match="network, gram-schmidt, ict"):
        load_method("resnet")


def test_the_hash_follows_the_content_and_not_the_line_ends(model, tmp_path):
    description = model / "model.json"
    description.write_bytes(b"\xef\xbb\xbf" + description.read_bytes().replace(b"\n", b"\r\n"))
    assert load_method(str(model)).model_hash == load_method("network").model_hash
    for value in (1, 2):
        write_model(tmp_path / str(value), "ict", {}, {"weights": np.full(3, value)})
    assert read_model(tmp_path / "1").hash != read_model(tmp_path / "2").hash


@pytest.mark.parametrize("name", ["model.json", "arrays.npz", "network.onnx"])
def test_a_half_copied_model_is_refused(model, name):
    whole = (model / name).read_bytes()
    (model / name).write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match="damaged"):
        load_method(str(model))


def test_a_stored_model_with_a_four_view_network_opens_and_adapts(drawn, tmp_path):
    """A toy in the format of 0.1.0: its features are the mean colour, and it calls everything a monocyte."""
    stored = Path(__file__).with_name("format_1_model")
    method = load_method(str(stored))
    assert method.model_hash == "e08ada2236a8d6c5"
    assert method.recognise(drawn["lymphocyte"][:1], 0.1)[0].probabilities["monocyte"] > 0.9
    network.train(drawn["lymphocyte"], ["lymphocyte"] * 10, 0.1, tmp_path, stored)
    assert (tmp_path / "network.onnx").read_bytes() == (stored / "network.onnx").read_bytes()
    assert load_method(str(tmp_path)).model_hash != method.model_hash


def test_a_newer_format_asks_for_an_upgrade(model):
    (model / "model.json").write_text(json.dumps({"format_version": 2}), encoding="utf-8")
    with pytest.raises(InputError, match="Upgrade"):
        load_method(str(model))


def test_pickled_arrays_are_never_loaded(tmp_path):
    write_model(tmp_path, "network", {}, {"class_map": np.array([{}], object)})
    with pytest.raises(InputError, match="pickle"):
        load_method(str(tmp_path))
