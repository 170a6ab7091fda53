"""Process-wide settings for training, and a record of the software that ran it."""

import platform
from importlib import metadata

import jax

from ..storage import cache_dir
from .heap import keep_freed_memory

__all__ = ["configure", "keep_freed_memory", "versions"]

_RECORDED = ("actlab", "jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy")


def configure() -> None:
    """Keep compiled programs between commands, unless the user has set up a cache of her own."""
    if not jax.config.jax_compilation_cache_dir:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir() / "compiled"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def versions() -> dict[str, str]:
    installed = {name: metadata.version(name) for name in _RECORDED}
    return {"python": platform.python_version(), **installed}
