"""Files that must be refused, and writes that must leave nothing behind."""

import io
import json
import os
import pickle
import random
import resource
import signal
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

ARRAYS = {"a": np.arange(6, dtype=np.float32), "b": np.int16([[1, 2], [3, 4]])}


def saved(save, *arguments, **keywords):
    stream = io.BytesIO()
    save(stream, *arguments, **keywords)
    return stream.getvalue()


def npy_claiming(shape, data=b""):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header) + data


def zipped(members, method=zipfile.ZIP_DEFLATED, alter=lambda directory: None):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
        alter(archive.filelist)
    return stream.getvalue()


def with_header(text, data=b""):
    return struct.pack("<Q", len(text)) + text.encode() + data


def safetensors_with(data_size, **entries):
    keys = "dtype", "shape", "data_offsets"
    header = {name: dict(zip(keys, entry, strict=False)) for name, entry in entries.items()}
    return with_header(json.dumps(header), bytes(data_size))


def claim_size(contents, size):
    """Sets the only member's size in both places that state it."""
    altered = bytearray(contents)
    struct.pack_into("<I", altered, 22, size)
    struct.pack_into("<I", altered, contents.rindex(b"PK\1\2") + 24, size)
    return bytes(altered)


NPY = saved(np.save, ARRAYS["a"])
BAD_FILES = [
    ("the file is empty", b""),
    ("not a .npy, .npz or safetensors", b"1,2,3\n"),
    ("git lfs pull", b"version https://git-lfs.github.com/spec/v1\n"),
    ("Python pickle", pickle.dumps([1.0])),
    ("pickled Python objects", saved(np.save, np.array([{}, 1], object))),
    ("array 'a': it holds pickled", saved(np.savez, a=np.array([{}], object))),
    ("structured array", saved(np.save, np.zeros(2, [("x", "f4")]))),
    ("type 'U2'", saved(np.save, np.array(["ab"]))),
    ("does not record which type", saved(np.save, np.zeros(2, "V1"))),
    ("versions 1 to 3", NPY.replace(b"NUMPY\1", b"NUMPY\4")),
    ("claims 4294967295 more bytes", b"\x93NUMPY\2\0\xff\xff\xff\xff{"),
    ("claims 1000000x1000000xf32", npy_claiming((10**6, 10**6), bytes(8))),
    ("too large", npy_claiming((2**32, 2**32))),
    ("expected a dimension", npy_claiming((-1,))),
    ("holds several arrays", NPY + NPY),
    ("PyTorch checkpoint", zipped({"model/data.pkl": b"."})),
    ("another method than deflate", zipped({"a.npy": NPY}, zipfile.ZIP_LZMA)),
    (
        "claims more bytes than the file holds",
        claim_size(zipped({"a.npy": npy_claiming((2**29,))}), 2**31 + 128),
    ),
    ("cannot be decompressed", claim_size(zipped({"a.npy": npy_claiming((100,))}), 528)),
    ("checksum", zipped({"a.npy": NPY}, zipfile.ZIP_STORED).replace(NPY[-4:], b"1234")),
    ("overlaps", zipped({"a.npy": NPY}, alter=lambda directory: directory.extend(directory * 1000))),
    ("two arrays named 'a'", zipped({"a.npy": NPY, "b.npy": NPY}).replace(b"b.npy", b"a.npy")),
    ("header claims 18446744073709551615 bytes", b"\xff" * 8 + b'{"a":'),
    ("not valid JSON", with_header('{"a"')),
    ("nests too deeply", with_header('{"a":{"b":' + "[" * 100_000)),
    ("no valid dtype", with_header('{"a":[]}')),
    ("no valid shape", safetensors_with(4, a=("F32", [-1], [0, 4]))),
    ("no valid data_offsets", safetensors_with(4, a=("F32", [1], [4, 0]))),
    ("overlaps", safetensors_with(6, a=("F32", [1], [0, 4]), b=("F32", [1], [2, 6]))),
    ("follows a gap", safetensors_with(8, a=("F32", [1], [4, 8]))),
    ("belong to no array", safetensors_with(8, a=("F32", [1], [0, 4]))),
    ("takes 4000000000000 bytes, but gives it 4", safetensors_with(4, a=("F32", [10**12], [0, 4]))),
    (
        "array '\\x1b[2J': Hilo has no element type",
        safetensors_with(3, **{"\x1b[2J": ("F6_E2M3", [4], [0, 3])}),
    ),
]


@pytest.mark.parametrize(("words", "contents"), BAD_FILES, ids=[words for words, _ in BAD_FILES])
def test_a_bad_file_is_named_with_its_fault(tool, words, contents):
    Path("bad").write_bytes(contents)
    message = tool("bad", statuses=[1])
    assert "'bad'" in message and words in message


@pytest.mark.parametrize(
    ("contents", "has_checksums"),
    [
        (NPY, False),
        (safetensors.numpy.save(ARRAYS), False),
        (saved(np.savez, **ARRAYS), True),
        (saved(np.savez_compressed, **ARRAYS), True),
    ],
    ids=["npy", "safetensors", "npz", "compressed npz"],
)
def test_truncated_and_garbled_files(tool, contents, has_checksums):
    original = tool("/dev/stdin", input=contents)
    for length in range(1, len(contents), 7):
        assert "reading" in tool("/dev/stdin", input=contents[:length], statuses=[1])
    rng = random.Random(1)
    for _ in range(100):
        garbled = bytearray(contents)
        garbled[rng.randrange(len(garbled))] ^= 1 << rng.randrange(8)
        outcome = tool("/dev/stdin", input=garbled, statuses=[0, 1])
        assert not has_checksums or "reading" in outcome or outcome == original


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


@pytest.mark.parametrize(
    ("outputs", "words"),
    [
        (["old.npy", "new.npy"], "2 output files for 3 arrays"),
        (["old.npy", "old.npz"], "must be the only output"),
        (["old.npy", "new.npy", "./new.npy"], "named twice"),
        (["old.npy", "new.npy", "c.txt"], "end its name in .npy"),
        (["old.npy", "new.npy", "absent/c.npy"], "No such file"),
        (["old.npy", "new.npy", "/dev/full"], "No space"),
        (["old.npy", "new.npy", "c" * 300 + ".npy"], "too long"),  # Only the last rename fails.
        (["old.npy", "c" * 300 + ".npy", "new.npy"], "too long"),
    ],
)
def test_a_failed_save_changes_nothing(tool, outputs, words):
    np.savez("old.npz", **ARRAYS, c=np.zeros(3))
    Path("old.npy").write_text("earlier")
    assert words in tool("old.npz", *outputs, statuses=[1])
    assert sorted(os.listdir()) == ["old.npy", "old.npz"]
    assert Path("old.npy").read_text() == "earlier"


@pytest.mark.parametrize("name", ["old.npy", "old.npz", "old.safetensors"])
def test_a_full_disk_keeps_the_earlier_file(tool, name):
    Path(name).write_text("earlier")
    contents = saved(np.savez, a=np.zeros(100_000))
    assert "too large" in tool("/dev/stdin", name, input=contents, statuses=[1], preexec_fn=limit_file_size)
    assert os.listdir() == [name] and Path(name).read_text() == "earlier"


def test_replacing_files_leaves_only_them(tool):
    for _ in range(2):
        tool("/dev/stdin", "a.npy", "b.npy", input=saved(np.savez, **ARRAYS))
    assert sorted(os.listdir()) == ["a.npy", "b.npy"]


def test_a_name_cannot_lead_out_of_an_archive(tool):
    contents = safetensors.numpy.save({"../a": ARRAYS["a"]})
    assert "not safe" in tool("/dev/stdin", "out.npz", input=contents, statuses=[1])
