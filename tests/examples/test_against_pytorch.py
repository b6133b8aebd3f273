"""The three examples against transformers and timm. `make examples` exports the models and runs this."""

import os
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from similarity_cases import QUERY, SCORES, printed_scores
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

MODELS = Path(os.environ["HILO_TEST_MODELS_DIR"])
torch.set_grad_enabled(False)


def test_similarity(example):
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = AutoTokenizer.from_pretrained(name)
    batch = tokenizer([QUERY, *SCORES], padding=True, truncation=True, max_length=256, return_tensors="pt")
    states = AutoModel.from_pretrained(name)(**batch).last_hidden_state
    vectors = torch.nn.functional.normalize((states * batch.attention_mask[..., None]).sum(1))
    expected = pytest.approx((vectors[1:] @ vectors[0]).tolist(), abs=2e-5)
    assert list(SCORES.values()) == expected
    assert printed_scores(example("similarity", MODELS / "similarity", QUERY, *SCORES)) == expected


@pytest.mark.parametrize(
    ("prompt", "count"),
    [("The lighthouse keeper wrote: “café 東京", 25), ("", 12), ("One, two, three. " * 21, 8)],
    ids=["unicode", "empty", "past one step of the cache"],
)
def test_generation(example, prompt, count):
    name = "distilbert/distilgpt2"
    tokenizer = AutoTokenizer.from_pretrained(name)
    tokens = torch.tensor([tokenizer.encode(prompt) or [tokenizer.eos_token_id]])
    continued = AutoModelForCausalLM.from_pretrained(name).generate(
        tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=count, do_sample=False
    )
    expected = tokenizer.decode(continued[0], skip_special_tokens=True, clean_up_tokenization_spaces=False)
    assert example("generate", MODELS / "generation", prompt, str(count)) == expected + "\n"


@pytest.mark.parametrize(
    ("name", "size", "mode", "tolerance"),
    [("a.png", (235, 300), "RGB", 1e-4), ("a.jpg", (640, 427), "RGB", 0.01), ("a.png", (90, 131), "L", 0.01)],
    ids=["only cropped", "reduced", "grey and enlarged"],
)
def test_classification(example, tmp_path, name, size, mode, tolerance):
    """stb and Pillow round differently when they decode or scale an image."""
    colours = np.random.default_rng(0).integers(0, 256, (9, 9, 3), np.uint8)
    image = Image.fromarray(colours).resize(size, Image.Resampling.NEAREST).rotate(30).convert(mode)
    image.save(tmp_path / name)
    model = timm.create_model("hf_hub:timm/resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    probabilities = model(transform(Image.open(tmp_path / name).convert("RGB"))[None])[0].softmax(0).tolist()
    classes = timm.data.ImageNetInfo()
    expected = {classes.index_to_description(index): p for index, p in enumerate(probabilities)}

    lines = example("classify", MODELS / "classification", tmp_path / name).splitlines()
    printed = {label: float(p) for p, label in (line.split("  ") for line in lines)}
    assert len(printed) == 5 and next(iter(printed)) == max(expected, key=expected.get)
    assert printed == pytest.approx({label: expected[label] for label in printed}, abs=tolerance)


def test_bad_input_is_named(example):
    generation, classification = MODELS / "generation", MODELS / "classification"
    assert "usage" in example("generate", generation, "Hello", "3x", status=2)
    assert "come to 1025" in example("generate", generation, "Hello", "1024", status=1)
    assert "not UTF-8" in example("generate", generation, b"\xff", status=1)
    assert "labels.txt: unknown image type" in example(
        "classify", classification, classification / "labels.txt", status=1
    )
