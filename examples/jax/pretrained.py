"""Reads a pretrained model's files from the Hugging Face hub, or from a folder.

Needs `pip install huggingface_hub safetensors 'tokenizers>=1'`. Each is imported where it is used,
so that the architectures themselves need JAX alone.
"""

import json
from pathlib import Path
from typing import Any

import numpy as np

Weights = Any  # nested dictionaries and lists of arrays


def model_file(model: str, name: str) -> str:
    """The path of a file of `model`, which is a folder or a name on the hub."""
    if Path(model).is_dir():
        return str(Path(model, name))
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(model, name))


def load_config(model: str) -> Any:
    return json.loads(Path(model_file(model, "config.json")).read_text())


def load_tokenizer(model: str) -> Any:
    from tokenizers import Tokenizer

    return Tokenizer.from_file(model_file(model, "tokenizer.json")).compile()


def load_weights(model: str) -> Weights:
    """The checkpoint's floating-point arrays, with "h.0.ln_1.bias" at ["h"][0]["ln_1"]["bias"]."""
    from safetensors.numpy import load_file

    tree: dict[str, Any] = {}
    for name, array in load_file(model_file(model, "model.safetensors")).items():
        if np.issubdtype(array.dtype, np.floating):
            *parents, leaf = name.split(".")
            branch = tree
            for parent in parents:
                branch = branch.setdefault(parent, {})
            branch[leaf] = array
    return with_lists(tree)


def with_lists(tree: Weights) -> Weights:
    """Turns each dictionary whose keys count from "0" into a list."""
    if not isinstance(tree, dict):
        return tree
    if "0" in tree:
        return [with_lists(tree[str(i)]) for i in range(len(tree))]
    return {key: with_lists(branch) for key, branch in tree.items()}
