"""Every model must be fused just as it says, and give what JAX and the unfused program give."""

import pytest
from activations import ACTIVATIONS
from attention import ATTENTION
from images import IMAGES
from loops import LOOPS
from models import SEEDS, Program
from norms import NORMS
from products import PRODUCTS

FAMILIES = {
    "products": PRODUCTS,
    "activations": ACTIVATIONS,
    "attention": ATTENTION,
    "norms": NORMS,
    "images": IMAGES,
    "loops": LOOPS,
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("family", FAMILIES)
def test_family(family, seed):
    program = Program(FAMILIES[family], seed)
    program.check_calls()
    program.check_results()
