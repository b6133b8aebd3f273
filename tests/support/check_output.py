"""Reading what hilo check prints."""

import re


def failures_in(printed):
    """The cause of each failure, by file."""
    return dict(re.findall(r"^FAILED  (.*)\n((?: {8}.*\n)+)", printed, re.MULTILINE))


def lost_the_device(printed):
    """IREE's Vulkan driver does so now and then, whatever the program: see the limits in docs/iree.md."""
    return "VK_ERROR_DEVICE_LOST" in printed
