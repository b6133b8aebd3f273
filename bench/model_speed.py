"""The time of a call to each model: Hilo and jax.jit, in turn with ONNX Runtime."""

import statistics
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import model_on_jax
import model_on_ort
import numpy as np
from harness import Subject, Timer, duration, print_header, print_row, python_subject
from model_cases import Array, Case, Folders

ORT, JAX = "ONNX Runtime", "`jax.jit`"
ROUNDS, TURN_NANOSECONDS = 5, 50e6
# The largest difference from PyTorch that is allowed, as a fraction of the result's largest magnitude.
TOLERANCES = {"f32": 1e-5, "bf16": 3e-2, "int8": 1e-1}


@dataclass(frozen=True)
class Setting:
    """A way to run Hilo, which is a column of the table."""

    precision: str = "f32"
    device: str = "xla:cpu"

    @property
    def title(self) -> str:
        return f"Hilo {self.precision}" if self.device == "xla:cpu" else f"Hilo on `{self.device}`"

    def target(self, case: Case) -> float | None:
        return case.targets.get(self.precision) if self.device == "xla:cpu" else None


@dataclass(frozen=True)
class Row:
    case: Case
    ort_nanoseconds: float
    # By the title of the column: the time as a multiple of ONNX Runtime's, and the error.
    ratios: dict[str, float]
    errors: dict[str, float]


def checked_error(case: Case, models: Path, title: str, result: Array, precision: str = "f32") -> float:
    expected = np.load(case.expected(models))
    if result.shape != expected.shape:
        raise ValueError(f"{title} gives {case.title} the shape {result.shape}, and PyTorch {expected.shape}")
    error = float(abs(result - expected).max() / abs(expected).max())
    if not error <= TOLERANCES[precision]:
        raise ValueError(f"on {case.title}, {title} differs from PyTorch by {error:.1e} of the largest value")
    return error


def wait_for_idle_threads() -> None:
    """Those of ONNX Runtime spin for long after a call, and would take a core from the next subject."""
    while True:
        before = time.process_time()
        time.sleep(0.012)
        if time.process_time() - before < 0.001:
            return


def take_turns(subjects: Mapping[str, Subject]) -> dict[str, list[float]]:
    calls = dict.fromkeys(subjects, 1)
    times: dict[str, list[float]] = {name: [] for name in subjects}
    for _ in range(ROUNDS):
        for name, subject in subjects.items():
            wait_for_idle_threads()
            if not times[name] or times[name][-1] < TURN_NANOSECONDS:
                # The others have emptied the processor's caches.
                calls[name] = max(1, round(TURN_NANOSECONDS / subject(1)))
            times[name].append(subject(calls[name]))
    return times


def fastest_onnx_form(case: Case, models: Path) -> Path:
    forms = case.onnx_forms(models)
    if len(forms) == 1:
        return forms[0]
    times = take_turns({form.name: python_subject(model_on_ort.load(case, models, form)) for form in forms})
    return min(forms, key=lambda form: statistics.median(times[form.name]))


def hilo_subject(timer: Timer) -> Subject:
    timer.answer()  # The first call has ended.
    return lambda calls: timer.ask(f"time {calls}")


def measure(case: Case, folders: Folders, settings: Sequence[Setting], runs: int) -> Row:
    """Each run has a new session of ONNX Runtime and new Hilo processes, with their memory elsewhere."""
    models, saved = folders.models, folders.temporary / "result.npy"
    form = fastest_onnx_form(case, models)
    on_jax = model_on_jax.load(case, models)
    errors = {JAX: checked_error(case, models, JAX, on_jax())}
    ort_times: list[float] = []
    ratios: dict[str, list[float]] = {title: [] for title in [*(each.title for each in settings), JAX]}
    for _ in range(runs):
        on_ort = model_on_ort.load(case, models, form)
        errors[ORT] = checked_error(case, models, ORT, model_on_ort.as_exported(case, on_ort()))
        with ExitStack() as stack:
            timers = {
                each: stack.enter_context(
                    Timer(folders.build, folders.timer(case, each.precision), each.device)
                )
                for each in settings
            }
            subjects = {each.title: hilo_subject(timer) for each, timer in timers.items()}
            times = take_turns({ORT: python_subject(on_ort), JAX: python_subject(on_jax)} | subjects)
            for each, timer in timers.items():
                timer.ask(f'save "{saved}"')
                errors[each.title] = checked_error(case, models, each.title, np.load(saved), each.precision)
        ort_times += times[ORT]
        for title, of_runs in ratios.items():
            of_runs.append(statistics.median(np.divide(times[title], times[ORT])))
    medians = {title: statistics.median(of_runs) for title, of_runs in ratios.items()}
    return Row(case, statistics.median(ort_times), medians, errors)


def ratio_text(ratio: float, target: float | None) -> str:
    if target is None:
        return f"{ratio:.2f}"
    return (f"**{ratio:.2f}**" if round(ratio, 2) > target else f"{ratio:.2f}") + f" ({target:.2f})"


def report(cases: Sequence[Case], folders: Folders, settings: Sequence[Setting], runs: int) -> list[Row]:
    titles = [each.title for each in settings]
    print_header(
        "A call, as a multiple of ONNX Runtime's time in f32 (and the target)", "Model", ORT, *titles, JAX
    )
    rows = []
    for case in cases:
        rows.append(row := measure(case, folders, settings, runs))
        cells = [ratio_text(row.ratios[each.title], each.target(case)) for each in settings]
        print_row(case.title, duration(row.ort_nanoseconds), *cells, ratio_text(row.ratios[JAX], None))

    print_header("The largest difference from PyTorch, over the largest value", "Model", ORT, *titles, JAX)
    for row in rows:
        print_row(row.case.title, *(f"{row.errors[title]:.0e}" for title in (ORT, *titles, JAX)))
    return rows
