"""Tapetum's ASGI app, under a name that the bundle itself ships, as tt-model requires."""

from tapetum.asgi import app

__all__ = ["app"]
