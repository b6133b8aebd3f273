"""Describing cases for operation_tool, and judging what it answers."""

import json
import subprocess
import zlib
from dataclasses import dataclass

import numpy as np
from support.arrays import DTYPES
from support.sampling import sampled

NAMES = {dtype: name for name, dtype in DTYPES.items()}
BF16 = DTYPES["bf16"]
COMMON = [
    np.dtype(each) for each in ("?", "i1", "i4", "i8", "u1", "u4", "u8", "f2", BF16, "f4", "f8", "c8", "c16")
]
TOLERANCES = {"float16": 4e-3, "bfloat16": 3e-2, "float32": 2e-5, "complex64": 2e-5}


class Position(int):
    """A traced array, by its place among those of a case."""


class Body:
    """Records steps. `body.add(a, b)` gives the Position of the sum."""

    def __init__(self, count):
        self.count = count
        self.steps = []

    def apply(self, name, *operands, gives=1, functions=(), **attributes):
        """Each of `functions` is its number of arguments, and what records it."""
        self.steps.append(
            {
                "name": name,
                "operands": [each if isinstance(each, Position) else _number(each) for each in operands],
                "attributes": {key: _attribute(value) for key, value in attributes.items()},
                "functions": [_record(record, self.count, arguments) for arguments, record in functions],
            }
        )
        self.count += gives
        positions = [Position(each) for each in range(self.count - gives, self.count)]
        return positions[0] if gives == 1 else positions

    def __getattr__(self, name):
        return lambda *operands, **attributes: self.apply(name, *operands, **attributes)


def _number(number):
    return {"number": [number.real, number.imag] if isinstance(number, complex) else number}


def _attribute(value):
    return NAMES[np.dtype(value)] if isinstance(value, np.dtype | type) else value


def _record(record, first, arguments):
    body = Body(first + arguments)
    results = record(body, *map(Position, range(first, first + arguments)))
    return {"steps": body.steps, "results": [results] if isinstance(results, Position) else list(results)}


def _is_array(operand):
    return isinstance(operand, np.ndarray | np.generic)


def _type_of(array):
    return "".join(f"{size}x" for size in array.shape) + NAMES[array.dtype]


@dataclass
class Case:
    label: str
    arrays: list
    body: dict
    expected: object = None
    tolerance: float | None = None

    def gives(self, *expected, tolerance=None):
        """A tolerance of 0 also compares the signs of zeros."""
        self.expected = [np.asarray(each) for each in expected]
        self.tolerance = tolerance
        return self

    def fails(self, words):
        self.expected = words
        return self

    def request(self):
        arrays = [{"type": _type_of(each), "hex": each.tobytes().hex()} for each in self.arrays]
        return {"arrays": arrays, **self.body}


def program(record, *arrays, label=None):
    """The case of `record(body, *positions)`."""
    return Case(label or record.__name__, list(arrays), _record(record, 0, len(arrays)))


def op(name, *operands, **attributes):
    """The case of one operation. An operand is a NumPy array or a Python number."""
    arrays = [each for each in operands if _is_array(each)]
    positions = map(Position, range(len(arrays)))
    body = Body(len(arrays))
    body.apply(name, *(next(positions) if _is_array(each) else each for each in operands), **attributes)
    shown = ", ".join(_type_of(each) if _is_array(each) else repr(each) for each in operands)
    return Case(f"{name}({shown}) {attributes}", arrays, {"steps": body.steps})


def kind(dtype):
    """As `dtype.kind`, for the types of ml_dtypes too."""
    name = NAMES[np.dtype(dtype)]
    return "b" if name == "i1" else name[0].replace("b", "f")


def wide(array):
    """In the widest type of its kind."""
    return array.astype({"b": "?", "i": "i8", "u": "u8", "f": "f8", "c": "c16"}[kind(array.dtype)])


def sample(shape, dtype="f4", seed=0):
    """Seeded values that every type holds exactly. Floats are eighths below 4."""
    rng = np.random.default_rng([seed, zlib.crc32(repr(shape).encode())])
    whole = rng.integers(-31, 32, (2, *shape))
    values = {"b": whole[0] > 0, "i": whole[0] // 4, "u": abs(whole[0]) // 2, "f": whole[0] / 8}
    return np.asarray(values.get(kind(dtype), (whole[0] + 1j * whole[1]) / 8)).astype(dtype)


def _difference(actual, expected, tolerance):
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"got {_type_of(actual)}, not {_type_of(expected)}"
    got, wanted = wide(actual), wide(expected)
    if kind(actual.dtype) not in "fc":
        agrees = got == wanted
    else:
        bound = TOLERANCES.get(actual.dtype.name, 1e-12) if tolerance is None else tolerance
        agrees = np.isclose(got, wanted, rtol=bound, atol=bound, equal_nan=True)
        if tolerance == 0 and kind(actual.dtype) == "f":
            agrees &= np.isnan(wanted) | (np.signbit(got) == np.signbit(wanted))
    if np.all(agrees):
        return None
    wrong = ~np.ravel(agrees)
    places = np.flatnonzero(wrong)[:5]
    return f"at {places}: got {got.ravel()[places]}, not {wanted.ravel()[places]}"


def _complaint(case, outcome):
    if isinstance(case.expected, str):
        return None if case.expected in outcome.get("error", "") else f"expected an error: {outcome}"[:300]
    if "error" in outcome:
        return outcome["error"]
    results = [
        np.frombuffer(bytes.fromhex(each["hex"]), DTYPES[each["dtype"]]).reshape(each["dims"])
        for each in outcome["arrays"]
    ]
    if len(results) != len(case.expected):
        return f"got {len(results)} results, not {len(case.expected)}"
    differences = (_difference(*pair, case.tolerance) for pair in zip(results, case.expected, strict=True))
    return next(filter(None, differences), None)


def judge(cases, outcomes):
    complaints = [
        f"{case.label}: {complaint}"
        for case, outcome in zip(cases, outcomes, strict=True)
        if (complaint := _complaint(case, outcome))
    ]
    assert not complaints, f"{len(complaints)} of {len(cases)} cases:\n" + "\n".join(complaints[:40])


class Tool:
    CASES_PER_PROGRAM = 100

    def __init__(self, path, env=None):
        self._process = subprocess.Popen(
            [path], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env
        )

    def close(self):
        self._process.communicate(timeout=60)
        assert self._process.returncode == 0

    def ask(self, request):
        self._process.stdin.write(json.dumps(request) + "\n")
        self._process.stdin.flush()
        return json.loads(self._process.stdout.readline())

    def outcomes(self, cases):
        answer = self.ask([case.request() for case in cases])
        if isinstance(answer, list):
            return answer
        if len(cases) == 1:
            return [{"error": f"the engine failed: {answer['error']}"}]
        return self.outcomes(cases[: len(cases) // 2]) + self.outcomes(cases[len(cases) // 2 :])

    def check(self, cases):
        cases = sampled(list(cases), seed=0)
        assert cases
        outcomes = []
        for start in range(0, len(cases), self.CASES_PER_PROGRAM):
            outcomes += self.outcomes(cases[start : start + self.CASES_PER_PROGRAM])
        judge(cases, outcomes)
