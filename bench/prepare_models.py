"""prepare_models.py FOLDER: writes each row's inputs, PyTorch's answer, and the model for ONNX Runtime."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from huggingface_hub import hf_hub_download
from model_cases import CASES, Case
from onnxruntime.transformers.optimizer import optimize_model
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

TEXT = (
    "The lighthouse keeper climbed the stairs every evening at dusk, trimmed the wick and wrote down the "
    "weather. In forty years no ship had struck the reef, and the village below had long since forgotten "
    "why the tower was built. Then, one night in November, a storm came in from the west, and the lamp "
    "went out just as the fishing fleet turned for home. "
)
PROMPT_LENGTH, CACHE_LENGTH = 64, 128


def write_case(
    case: Case, models: Path, inputs: Sequence[Any], onnx_inputs: Sequence[Any], expected: Any
) -> None:
    folder = case.folder(models)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for prefix, arrays in (("input", inputs), ("onnx", onnx_inputs)):
        for position, array in enumerate(arrays):
            np.save(folder / f"{prefix}_{position:02}.npy", array.contiguous().numpy())
    np.save(case.expected(models), expected.numpy())


def prepare_minilm(models: Path) -> None:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    for case, batch, length in ((CASES["minilm-1x16"], 1, 16), (CASES["minilm-8x128"], 8, 128)):
        texts = [TEXT[20 * row :] + TEXT * 2 for row in range(batch)]
        tokens = tokenizer(texts, truncation=True, max_length=length, return_tensors="pt").input_ids
        mask = torch.ones_like(tokens)
        expected = torch.nn.functional.normalize(model(tokens, mask).last_hidden_state.mean(1))
        write_case(case, models, (tokens.int(), mask.int()), (tokens, mask, 0 * mask), expected)
    # The published ONNX file. It leaves the pooling to its caller.
    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), case.onnx(models))
    fused = optimize_model(str(case.onnx(models)), "bert", num_heads=12, hidden_size=384, opt_level=0)
    fused.save_model_to_file(str(models / "onnx/similarity-fused.onnx"))


class GrowingCacheStep(torch.nn.Module):  # type: ignore[misc]
    """GPT-2 as ONNX files have it, with a growing cache. Like the example, it scores only the last token."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, tokens: Any, *past: Any) -> tuple[Any, ...]:
        body = self.model.transformer
        end = past[0].shape[1] + tokens.shape[0]
        positions = torch.arange(past[0].shape[1], end)
        mask = torch.where(torch.arange(end) <= positions[:, None], 0.0, -torch.inf)
        x = (body.wte(tokens) + body.wpe(positions))[None]
        present = []
        for index, block in enumerate(body.h):
            q, k, v = block.attn.c_attn(block.ln_1(x)).reshape(-1, 36, 64).transpose(0, 1).split(12)
            k, v = torch.cat([past[2 * index], k], 1), torch.cat([past[2 * index + 1], v], 1)
            attended = torch.softmax(q @ k.transpose(1, 2) / 8 + mask, -1) @ v
            x = x + block.attn.c_proj(attended.transpose(0, 1).reshape(1, -1, 768))
            hidden = torch.nn.functional.gelu(block.mlp.c_fc(block.ln_2(x)), approximate="tanh")
            x = x + block.mlp.c_proj(hidden)
            present += [k, v]
        return self.model.lm_head(body.ln_f(x[:, -1]))[0], *present


def prepare_gpt2(models: Path) -> None:
    name = "distilbert/distilgpt2"
    model = AutoModelForCausalLM.from_pretrained(name)
    tokens = torch.tensor(AutoTokenizer.from_pretrained(name).encode(TEXT)[: PROMPT_LENGTH + 1])
    logits = model(tokens[None]).logits[0]
    step = GrowingCacheStep(model).eval()
    empty = [torch.zeros(12, 0, 64)] * 12
    filled = step(tokens[:-1], *empty)[1:]
    for case, new, past in ((CASES["prefill"], tokens[:-1], empty), (CASES["decode"], tokens[-1:], filled)):
        start = past[0].shape[1]
        caches = [torch.nn.functional.pad(part, (0, 0, 0, CACHE_LENGTH - start)) for part in past]
        inputs = (new.int(), torch.tensor(start, dtype=torch.int32), *caches)
        write_case(case, models, inputs, (new, *past), logits[start + len(new) - 1])
    names = [f"past_{index}" for index in range(len(filled))]
    torch.onnx.export(
        step,
        (tokens[:2], *filled),
        case.onnx(models),
        input_names=["tokens", *names],
        dynamic_axes={"tokens": {0: "t"}} | {name: {1: "n"} for name in names},
        opset_version=20,
        dynamo=False,
    )


def prepare_resnet(models: Path) -> None:
    case = CASES["resnet18"]
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    image = torch.nn.functional.interpolate(torch.randn(1, 3, 14, 14), 224, mode="bicubic")
    write_case(case, models, [image], [image], model(image))
    torch.onnx.export(model, (image,), case.onnx(models), dynamo=False)


def main(models: Path) -> None:
    (models / "onnx").mkdir(exist_ok=True)
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    prepare_minilm(models)
    prepare_resnet(models)
    prepare_gpt2(models)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
