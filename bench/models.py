"""Real models on Hilo, ONNX Runtime and JAX. `make bench-models` writes its files, and runs it."""

import argparse
import os
import tempfile
from pathlib import Path

import model_speed
import model_start
from model_cases import CASES, Folders
from model_chart import chart
from model_speed import Setting

# The other rows have the same weights as these.
START_ROWS = ("minilm-1x16", "decode", "resnet18")
SECTIONS = ("speed", "start", "memory")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--rows", nargs="+", choices=CASES)
    parser.add_argument("--precisions", nargs="+", choices=model_speed.TOLERANCES, default=["f32", "bf16"])
    parser.add_argument("--devices", nargs="+", default=[], metavar="URI", help="more columns, in f32")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="an SVG file for the speeds, if every row is run")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    settings = [Setting(precision=each) for each in arguments.precisions]
    settings += [Setting(device=each) for each in arguments.devices]
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["HILO_CACHE_DIR"] = f"{temporary}/hilo"
        os.environ["HILO_DEVICE"] = "xla:cpu"
        os.environ["JAX_COMPILATION_CACHE_DIR"] = f"{temporary}/jax"
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
        folders = Folders(arguments.build, arguments.models, Path(temporary))
        if "speed" in arguments.sections:
            cases = [CASES[name] for name in arguments.rows or CASES]
            rows = model_speed.report(cases, folders, settings, arguments.runs)
            if arguments.chart and not arguments.rows:
                arguments.chart.write_text(chart(rows, settings))
        cases = [CASES[name] for name in arguments.rows or START_ROWS]
        if "start" in arguments.sections:
            model_start.report_time(cases, folders)
        if "memory" in arguments.sections:
            model_start.report_memory(cases, folders)


if __name__ == "__main__":
    main()
