"""HILO_TEST_ONE_IN=N keeps one case in N of each table of cases, for the slow builds."""

import os
import random


def sampled(cases, seed):
    """At least one of them, in their order, and the same ones for the same seed."""
    count = -(-len(cases) // int(os.environ.get("HILO_TEST_ONE_IN", "1")))
    return [cases[place] for place in sorted(random.Random(seed).sample(range(len(cases)), count))]
