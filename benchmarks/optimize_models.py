"""Writes real models to a folder as NAME.onnx, each with inputs in NAME.npz. The script needs the `train` extra.

python benchmarks/optimize_models.py DIR [NAME]...

Weights come from the Hugging Face Hub, except YOLOv8n's, which are seeded. Models from PyTorch go through its default
exporter. NAME_small is the same network on a smaller input, for a simulated core. A model that DIR has is left alone.
"""

import json
import shutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

Inputs = Mapping[str, np.ndarray]

TEXT = (
    "The ferry left the harbour an hour late, because fog had settled over the bay during the night. Most of the "
    "passengers stayed below with their coffee, but a few stood at the rail and watched the lighthouse fade. By noon "
    "the sun had burned through, the islands lay green on the horizon, and nobody remembered having been impatient."
)
PHONEMES = "ðə fˈɛɹi lˈɛft ðə hˈɑːɹbɚɹ ɐn ˈaʊɚ lˈeɪt."  # noqa: RUF001
PIPER = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")


def pictures(count: int, side: int) -> np.ndarray:
    """Returns seeded pictures in [0, 1] with a photograph's spectrum, in which strength falls as 1 / frequency."""
    noise = np.random.default_rng(0).standard_normal((count, 4, side, side))
    colours = noise[:, :1] + 0.4 * noise[:, 1:]
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(side), np.fft.fftfreq(side)))
    shaped = np.fft.ifft2(np.fft.fft2(colours) / np.maximum(frequency, 1 / side)).real
    return np.clip(0.45 + 0.22 * shaped / shaped.std(), 0, 1).astype(np.float32)


def export_batched(model, path: Path, name: str, sample: np.ndarray) -> Inputs:
    import torch

    pair = torch.from_numpy(np.concatenate([sample, sample]))  # The exporter would fix a batch of one.
    names = {"input_names": [name], "output_names": ["output"]}
    torch.onnx.export(model.eval(), (pair,), path, dynamic_shapes=[{0: "batch"}], external_data=False, **names)
    return {name: sample}


def mobilenetv2(path: Path, side: int = 224) -> Inputs:
    from optimize_networks import MobileNetV2
    from safetensors.torch import load_file

    model = MobileNetV2(load_file(hf_hub_download("timm/mobilenetv2_100.ra_in1k", "model.safetensors")))
    return export_batched(model, path, "image", (pictures(1, side) - 0.45) / 0.225)


def yolov8n(path: Path, side: int = 320) -> Inputs:
    import torch
    from optimize_networks import YoloV8n

    torch.manual_seed(0)
    model = YoloV8n(side)
    with torch.no_grad():
        model.train()(torch.from_numpy(pictures(8, side)))
    return export_batched(model, path, "image", pictures(1, side))


def dinov2(path: Path, side: int = 224) -> Inputs:
    from optimize_networks import Encoder
    from transformers import AutoModel

    model = Encoder(AutoModel.from_pretrained("facebook/dinov2-small"))
    return export_batched(model, path, "image", (pictures(1, side) - 0.45) / 0.225)


def whisper(path: Path, seconds: int = 30) -> Inputs:
    """Exports the encoder, with Piper's speech as its input."""
    import torch
    from optimize_networks import Encoder
    from transformers import WhisperFeatureExtractor, WhisperModel

    encoder = WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    encoder.config.max_source_positions = positions = 50 * seconds
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:positions].clone())
    speech = onnxruntime.InferenceSession(hf_hub_download(*PIPER)).run(None, phonemes())[0].ravel()
    speech = np.interp(np.arange(0, speech.size, 22050 / 16000), np.arange(speech.size), speech)
    features = WhisperFeatureExtractor()(np.resize(speech, 30 * 16000), sampling_rate=16000, return_tensors="np")
    return export_batched(Encoder(encoder), path, "features", features.input_features[..., : 2 * positions].copy())


def minilm(path: Path, tokens: int = 64, file: str = "model.onnx") -> Inputs:
    from tokenizers import Tokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    shutil.copyfile(hf_hub_download(name, f"onnx/{file}"), path)
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(tokens)
    ids = np.array([tokenizer.encode(TEXT).ids], np.int64)
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def smollm2(path: Path, past: int = 63) -> Inputs:
    """Exports one step of generation, with the cache of a real prompt."""
    import torch
    from optimize_networks import DecoderStep, flat_cache
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()
    ids = AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids[:, : past + 1]
    with torch.no_grad():
        cache = [tensor.contiguous() for tensor in flat_cache(model(ids[:, :past]).past_key_values)]
    step = {
        "input_ids": ids[:, past:].clone(),
        "attention_mask": torch.ones_like(ids),
        "position_ids": torch.tensor([[past]]),
    }
    parts = [f"{layer}_{part}" for layer in range(len(cache) // 2) for part in ("keys", "values")]
    inputs = step | {f"past_{part}": tensor for part, tensor in zip(parts, cache, strict=True)}
    length = torch.export.Dim("past", max=4096)
    torch.onnx.export(
        DecoderStep(model).eval(),
        (*step.values(), cache),
        path,
        input_names=list(inputs),
        output_names=["logits", *(f"present_{part}" for part in parts)],
        dynamic_shapes=[None, {1: length + 1}, None, [{2: length}] * len(cache)],
        external_data=False,
    )
    return {name: tensor.numpy() for name, tensor in inputs.items()}


def phonemes() -> Inputs:
    """Returns Piper's inputs for a sentence. Both scales of noise are zero, so that outputs can be compared."""
    table = json.loads(Path(hf_hub_download(PIPER[0], f"{PIPER[1]}.json")).read_text())["phoneme_id_map"]
    ids = [table[symbol][0] for symbol in f"^_{'_'.join(PHONEMES)}_$"]
    return {"input": np.array([ids]), "input_lengths": np.array([len(ids)]), "scales": np.float32([0, 1, 0])}


def piper(path: Path) -> Inputs:
    shutil.copyfile(hf_hub_download(*PIPER), path)
    return phonemes()


MODELS: Mapping[str, Callable[[Path], Inputs]] = {
    "mobilenetv2": mobilenetv2,
    "yolov8n": yolov8n,
    "dinov2": dinov2,
    "whisper": whisper,
    "minilm": minilm,
    "minilm_quantized": partial(minilm, file="model_quantized.onnx"),
    "piper": piper,
    "smollm2": smollm2,
    "mobilenetv2_small": partial(mobilenetv2, side=128),
    "yolov8n_small": partial(yolov8n, side=128),
    "dinov2_small": partial(dinov2, side=84),
    "whisper_small": partial(whisper, seconds=2),
    "minilm_small": partial(minilm, tokens=32),
}


def obtain(name: str, folder: Path) -> tuple[Path, Path]:
    """Returns the files of a model and of its inputs, after writing them if they are missing."""
    model, inputs = folder / f"{name}.onnx", folder / f"{name}.npz"
    if not (model.exists() and inputs.exists()):
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(inputs, **MODELS[name](model))
    return model, inputs


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-") or not set(sys.argv[2:]) <= set(MODELS):
        sys.exit(f"{__doc__}\nThe names are {', '.join(MODELS)}.")
    for name in sys.argv[2:] or MODELS:
        print(*obtain(name, Path(sys.argv[1])))
