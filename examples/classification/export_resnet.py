"""export_resnet.py FOLDER: writes timm's resnet18, a PyTorch model, for one image of 224 by 224."""

import sys
from pathlib import Path

import jax
import numpy as np
import timm
import torchax
from safetensors.numpy import save_file

MODEL = "hf_hub:timm/resnet18.a1_in1k"


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    weights, call = torchax.extract_jax(timm.create_model(MODEL, pretrained=True).eval())
    image = jax.ShapeDtypeStruct((1, 3, 224, 224), "float32")
    exported = jax.export.export(jax.jit(lambda weights, image: call(weights, (image,))))(weights, image)
    (folder / "model.jax").write_bytes(exported.serialize())
    save_file({name: np.asarray(array) for name, array in weights.items()}, folder / "model.safetensors")

    classes = timm.data.ImageNetInfo()
    labels = (classes.index_to_description(index) for index in range(classes.num_classes()))
    (folder / "labels.txt").write_text("\n".join(labels) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
