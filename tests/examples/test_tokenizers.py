"""The examples' tokenizers, against Hugging Face's."""

import os
import random
import subprocess
import unicodedata
from pathlib import Path

import pytest
from tokenizers import Tokenizer

TOOL = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "tests/tokenize"
BERT, GPT2 = "sentence-transformers/all-MiniLM-L6-v2", "distilbert/distilgpt2"
FILES = {BERT: ["vocab.txt"], GPT2: ["vocab.json", "merges.txt"]}

AWKWARD = [
    "",
    "   ",
    "Hello, World! It's 3.14159; they'll say I'M wrong, won't they'd've?",
    "  two  spaces\t\ttabs \r\n\r\n blank lines\n\n\ntrailing   ",
    "naïve CAFÉ Ångström e\u0301\u0327 İstanbul Straße ΟΔΥΣΣΕΥΣ ǅ ﬁ Ⅻ ½ ²",
    "中文和English混合。カタカナがぎぐ 한국어 ภาษาไทย हिन्दी العَرَبِيَّة עִבְרִית \uf900 \U0002b820 \U0002f800",
    "👩\u200d👩\u200d👧 🇳🇴 ❤\ufe0f ©®™ $5+3^2=<`~|> «a»—b… ≠ \u1fef",
    "nul\0 bell\a del\x7f \v\f\x1c\x85\xa0\xad\u180e\u200b\u2028\u3000\ufeff\ufffd\ue000\u0378\uffff end",
    "[CLS] a[MASK]b [mask] [[SEP]] [UNK][PAD] [SEP ##ing <|endoftext|> <|endoftext|><|endoftext| x",
    "a" * 100 + " " + "a" * 101 + " " + "é" * 100,
    "unaffable pneumonoultramicroscopicsilicovolcanoconiosis snake_case x☃y " + "!" * 77 + "0" * 33,
    "word " * 254,
    "tokenization " * 200,
]


def run_tool(published, model, texts):
    data = b"".join(b"%d %s" % (len(text), text) for text in texts)
    files = [published[model] / name for name in FILES[model]]
    return subprocess.run([TOOL, *files], input=data, capture_output=True, timeout=300)


def differences(published, model, texts):
    reference = Tokenizer.from_file(str(published[model] / "tokenizer.json"))
    reference.no_padding()
    if model == BERT:
        reference.enable_truncation(256)
    done = run_tool(published, model, [text.encode() for text in texts])
    assert done.returncode == 0, done.stderr
    ours = [list(map(int, line.split())) for line in done.stdout.splitlines()]
    theirs = [encoding.ids for encoding in reference.encode_batch_fast(texts)]
    return [text for text, one, other in zip(texts, ours, theirs, strict=True) if one != other]


@pytest.mark.parametrize("model", FILES)
def test_awkward_texts_and_seeded_mixtures_of_them(published, model):
    choose = random.Random(0)
    source = "".join(AWKWARD[:-4])
    mixtures = [
        "".join(
            source[start : start + choose.randint(1, 8)] for start in choose.sample(range(len(source)), 9)
        )
        for _ in range(1000)
    ]
    assert differences(published, model, AWKWARD + mixtures) == []


@pytest.mark.parametrize("model", FILES)
def test_every_character_that_unicode_has_not_changed(published, model):
    """Each library has the tables of another release of Unicode, so they differ on later characters."""
    settled = [
        character
        for character in map(chr, range(0x10000))
        if unicodedata.ucd_3_2_0.category(character) == unicodedata.category(character)
        and unicodedata.category(character) not in ("Cn", "Cs")
    ]
    texts = [
        "".join(f"a{c}a {c}1" for c in settled[start : start + 16]) for start in range(0, len(settled), 16)
    ]
    assert differences(published, model, texts) == []


@pytest.mark.parametrize("model", FILES)
@pytest.mark.parametrize("text", [b"caf\xe9", b"ok \xed\xa0\x80", b"\xc0\x80", b"[CLS]<|endoftext|>\xff"])
def test_text_that_is_not_utf8_is_refused(published, model, text):
    done = run_tool(published, model, [text])
    assert (done.returncode, done.stderr) == (1, b"the text is not UTF-8\n")
