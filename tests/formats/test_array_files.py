"""Array files in both directions, with NumPy and safetensors as the referees."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from support.arrays import DTYPES, assert_same, sample

NOT_IN_SAFETENSORS = {"i2", "i4", "ui2", "ui4", "f8E3M4", "f8E4M3", "f8E4M3B11FNUZ", "complex<f64>"}


@pytest.mark.parametrize("name", DTYPES)
def test_every_type_and_shape_passes_through_npy_and_npz(tool, name):
    arrays = {str(shape): sample(name, shape) for shape in [(), (1,), (0,), (3, 0, 2), (2, 3, 4), (1,) * 40]}
    arrays["fortran"] = np.asfortranarray(sample(name, (5, 1, 3, 2)))
    np.savez("in.npz", **arrays)
    tool("in.npz", *(f"{i}.npy" for i in range(len(arrays))), wanted=name)
    tool("in.npz", "out.npz", wanted=name)
    assert list(np.load("out.npz")) == list(arrays)
    for i, (key, array) in enumerate(arrays.items()):
        assert_same(np.load(f"{i}.npy"), array)
        assert_same(np.load("out.npz")[key], array)


@pytest.mark.parametrize("name", ["i16", "ui32", "i64", "f16", "f32", "f64", "complex<f32>", "complex<f64>"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_big_endian_in_every_header_version(tool, name, version):
    array = sample(name)
    with open("in.npy", "wb") as file:
        swapped = array.astype(array.dtype.newbyteorder(">"), order="F")
        np.lib.format.write_array(file, swapped, version=(version, 0))
    tool("in.npy", "out.npy")
    assert_same(np.load("out.npy"), array)


@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<i2', 'fortran_order': False, 'shape': (2L, 1L), }  \n",
        "{u'descr': u'=i2', u'fortran_order': False, u'shape': (2, 1)}\n",
        '{"shape":(2,1,),"fortran_order":True,"descr":"i2"}',
    ],
)
def test_headers_of_other_writers(tool, header):
    Path("in.npy").write_bytes(
        b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + b"\1\0\2\0"
    )
    assert tool("in.npy") == ":2x1xi16=[[1], [2]]"


def test_spare_bits_are_cleared(tool):
    raw = np.array([0, 1, 2, 0xF7], np.uint8)
    for name, expected in [("i1", [0, 1, 1, 1]), ("i4", [0, 1, 2, 7])]:
        np.save("in.npy", raw.view(DTYPES[name]))
        tool("in.npy", "out.npy", wanted=name)
        assert list(np.load("out.npy").tobytes()) == expected


def test_a_wanted_type_never_overrides_the_file(tool):
    np.savez("in.npz", a=np.uint8(60), b=np.ones((), DTYPES["f8E5M2"]), c=np.ones((), DTYPES["bf16"]))
    assert tool("in.npz", wanted="f8E4M3FN").split() == ["a:ui8=60", "b:f8E5M2=1", "c:bf16=1"]


def test_compressed_npz(tool):
    arrays = {"größe/a b": sample("f64", (300, 400)), "zeros": np.zeros(20_000_000, np.uint8)}
    np.savez_compressed("in.npz", **arrays)
    tool("in.npz", "out.npz")
    for key, array in arrays.items():
        assert_same(np.load("out.npz")[key], array)


def test_zip64_and_streamed_archives(tool, monkeypatch):
    class Pipe(io.BytesIO):
        def seek(self, *_):
            raise OSError

    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    for stream in io.BytesIO(), Pipe():
        np.savez_compressed(stream, a=np.int8([1, 2]), b=np.float32(3))
        assert b"PK\6\6" in stream.getvalue()
        assert tool("/dev/stdin", input=stream.getvalue()) == "a:2xi8=[1, 2]\nb:f32=3"


def test_other_members_of_an_archive_are_skipped(tool):
    np.savez("in.npz", a=np.int8(1))
    with zipfile.ZipFile("in.npz", "a") as archive:
        archive.writestr("README", "text")
        archive.writestr("__MACOSX/._a.npy", "resource fork")
    assert tool("in.npz") == "a:i8=1"


def test_files_with_no_arrays(tool):
    np.savez("in.npz")
    tool("in.npz", "out.safetensors")
    tool("out.safetensors", "out.npz")
    assert safetensors.numpy.load_file("out.safetensors") == {} == dict(np.load("out.npz"))


def test_safetensors_of_every_type(tool):
    names = DTYPES.keys() - NOT_IN_SAFETENSORS - {"f4E2M1FN"}
    arrays = {f"{name} {shape}": sample(name, shape) for name in names for shape in [(), (0, 2), (3, 5)]}
    safetensors.numpy.save_file(arrays, "in.safetensors")
    printed = tool("in.safetensors")
    assert all(f"{name} (3, 5):3x5x{name}=" in printed for name in names)
    tool("in.safetensors", "out.safetensors")
    original, copy = (
        safetensors.deserialize(Path(f"{end}.safetensors").read_bytes()) for end in ("in", "out")
    )
    assert dict(copy) == dict(original)


@pytest.mark.parametrize("name", sorted(NOT_IN_SAFETENSORS))
def test_types_that_safetensors_lacks_are_refused(tool, name):
    np.save("in.npy", sample(name))
    assert "use .npz" in tool("in.npy", "out.safetensors", wanted=name, statuses=[1])


def test_four_bit_floats_are_packed_in_safetensors(tool):
    np.savez("in.npz", a=np.array([0.5, -6, 1, 2], DTYPES["f4E2M1FN"]))
    tool("in.npz", "out.safetensors", wanted="f4E2M1FN")
    [(_, entry)] = safetensors.deserialize(Path("out.safetensors").read_bytes())
    assert (entry["dtype"], entry["shape"], bytes(entry["data"])) == ("F4", [4], b"\xf1\x42")
    assert tool("out.safetensors") == "a:4xf4E2M1FN=[0.5, -6, 1, 2]"


def test_unaligned_safetensors_with_metadata_under_another_name(tool):
    header = {
        "b": {"dtype": "F64", "shape": [2], "data_offsets": [1, 17]},
        "__metadata__": {"format": "pt"},
        "a": {"dtype": "BOOL", "shape": [], "data_offsets": [0, 1]},
    }
    text = json.dumps(header).encode()
    contents = struct.pack("<Q", len(text)) + text + b"\2" + struct.pack("<2d", 1.5, -2)
    assert safetensors.numpy.load(contents)["b"].tolist() == [1.5, -2]
    Path("misnamed.npy").write_bytes(contents)
    assert tool("misnamed.npy") == "format is pt\na:i1=true\nb:2xf64=[1.5, -2]"
