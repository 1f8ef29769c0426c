"""Runs the compiler's plans on TT-NN, which ships no C++ headers. Nothing here knows a model."""

from .. import _native
from .driver import Driver

_driver = Driver()


def use(driver: Driver) -> None:
    """Makes it the one that models load with from now on."""
    global _driver
    _driver = driver
    _native.use_tenstorrent_driver(driver)


def has_card() -> bool:
    return not _driver.obstacle()


def is_opened_device(device: object) -> bool:
    return hasattr(device, "compute_with_storage_grid_size")


use(_driver)
