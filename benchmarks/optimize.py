"""Runs `mkb optimize` on two public models from the Hugging Face Hub. The script needs the `torch` extra.

python benchmarks/optimize.py DIR [OPTION OF mkb optimize]...
"""

import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download

MKB = Path(sys.executable).with_name("mkb")
TOKENS = 128
SENTENCE = "A phone spends most of a network's time in a few operators, so those are the ones worth tuning. "


def minilm(folder: Path) -> list[object]:
    from tokenizers import Tokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.enable_padding(length=TOKENS)
    tokenizer.enable_truncation(TOKENS)
    encoded, sample = tokenizer.encode(4 * SENTENCE), folder / "sentence.npz"
    np.savez(
        sample, input_ids=[encoded.ids], attention_mask=[encoded.attention_mask], token_type_ids=[encoded.type_ids]
    )
    return [hf_hub_download(name, "onnx/model.onnx"), "--inputs", sample]


def resnet18(folder: Path) -> list[object]:
    path = folder / "resnet18.onnx"
    if not path.exists():
        export_resnet18(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"), path)
    return [path]


def export_resnet18(checkpoint: str, path: Path) -> None:
    import torch
    from safetensors.torch import load_file
    from torch.nn import functional

    weights = load_file(checkpoint)

    def layer(x, conv, norm, stride=1):
        kernel = weights[f"{conv}.weight"]
        statistics = (weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
        return functional.batch_norm(functional.conv2d(x, kernel, None, stride, kernel.shape[-1] // 2), *statistics)

    class ResNet18(torch.nn.Module):
        def forward(self, image):
            x = functional.max_pool2d(layer(image, "conv1", "bn1", 2).relu(), 3, 2, 1)
            for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
                shrinks = f"{block}.downsample.0.weight" in weights
                y = layer(x, f"{block}.conv1", f"{block}.bn1", 2 if shrinks else 1).relu()
                y = layer(y, f"{block}.conv2", f"{block}.bn2")
                x = (y + (layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x)).relu()
            pooled = functional.adaptive_avg_pool2d(x, 1).flatten(1)
            return functional.linear(pooled, weights["fc.weight"], weights["fc.bias"])

    with warnings.catch_warnings(action="ignore"):  # This exporter is deprecated, and its successor needs onnxscript.
        names = {"input_names": ["image"], "output_names": ["logits"]}
        torch.onnx.export(ResNet18().eval(), torch.zeros(1, 3, 224, 224), path, dynamo=False, **names)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    out.mkdir(parents=True, exist_ok=True)
    for model in (minilm, resnet18):
        command = [MKB, "optimize", *model(out), "--out", out / model.__name__, "--force", *sys.argv[2:]]
        print(f"\n=== {model.__name__}\n", flush=True)
        subprocess.run(command, check=True)
