"""The benchmark's Keras models, saved and then run by the command."""

import importlib
from pathlib import Path

import pytest

NAMES = ["ResNet50", "MobileNetV3Large", "EfficientNetB0", "ConvNeXtTiny"]


@pytest.mark.parametrize("name", [*NAMES, "lstm", "transformer", "adam_step"])
def test_model_matches_tensorflow(name, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent.parent / "bench")
    zoo = importlib.import_module("keras_zoo")
    case = zoo.make(name)
    zoo.check(case, case.save(tmp_path), tmp_path)
