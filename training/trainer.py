"""One network's compiled steps, bound to the data and the devices."""

import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from . import heap
from .feed import Feed, in_batches
from .keys import Purpose, epoch_order
from .network import Network
from .placement import Layout, to_host
from .probes import Probes
from .recipe import Recipe
from .steps import Examples, State, Steps


class Data:
    """A study's splits, placed once for all its runs."""

    def __init__(
        self,
        train: Examples,
        held_out: Mapping[str, Examples],
        batch: int,
        layout: Layout,
        stream: bool | None = None,
    ) -> None:
        self.train, self.held_out, self.layout = train, held_out, layout
        self.train_feed = Feed(train, batch, layout, stream)
        # One array for all held-out splits, so that one program evaluates each of them.
        joined = Examples(*map(np.concatenate, zip(*held_out.values(), strict=True)))
        self.held_out_feed = Feed(joined, batch, layout, stream)
        starts = itertools.accumulate((len(split.labels) for split in held_out.values()), initial=0)
        self.held_out_rows = {
            name: in_batches(start + np.arange(len(split.labels)), batch)
            for (name, split), start in zip(held_out.items(), starts, strict=False)
        }


class Trainer:
    """Every method takes and returns all lanes at once. Each program is compiled once."""

    def __init__(self, network: Network, recipe: Recipe, data: Data) -> None:
        self.network, self.recipe, self.data, self.layout = network, recipe, data, data.layout
        self.probes = Probes(network, data.train.inputs, recipe.batch)
        self._steps = Steps(network, recipe, self.layout.shard_batch)
        self._programs = {
            "init": self.layout.jit(self._steps.init, per_run=2),
            "train": self.layout.jit(self._steps.train, per_run=2, donate=True),
            "evaluate": self.layout.jit(self._steps.evaluate, per_run=2),
        }
        self._compiled: dict[str, Any] = {}
        self._scratch = heap.Scratch()
        self._scratch_bytes: dict[str, int] = {}

    def _run(self, program: str, *args: Any) -> tuple[Any, float]:
        """The program's result, and the seconds that it took apart from compilation."""
        if program not in self._compiled:
            compiled = self._compiled[program] = self._programs[program].lower(*args).compile()
            on_cpu = self.layout.mesh.devices.flat[0].platform == "cpu"
            size = compiled.memory_analysis().temp_size_in_bytes if on_cpu else 0
            self._scratch_bytes[program] = size
        start = time.perf_counter()
        self._scratch.prepare(self._scratch_bytes[program])
        result = jax.block_until_ready(self._compiled[program](*args))
        return result, time.perf_counter() - start

    @property
    def calls_are_costly(self) -> bool:
        """Whether a call of `train` may first wait for fresh memory. Known after the first."""
        return heap.is_large(self._scratch_bytes["train"])

    def state_shapes(self) -> State:
        """Of one run."""
        return jax.eval_shape(self._steps.init, np.uint32(0), np.float32(0))

    def init(self, seeds: Sequence[int], learning_rates: Sequence[float]) -> State:
        own = np.array(seeds, np.uint32), np.array(learning_rates, np.float32)
        return self._run("init", *self.layout.per_run(own))[0]

    def epoch_rows(self, seeds: Sequence[int], epoch: int) -> np.ndarray:
        """The training examples of each step of `epoch`: (lanes, steps, batch)."""
        orders = (epoch_order(seed, epoch, self.recipe.examples) for seed in seeds)
        return np.stack([in_batches(order, self.recipe.batch) for order in orders])

    def train(self, state: State, rows: np.ndarray) -> tuple[State, float]:
        """Take the steps of `rows`, at most the feed's capacity, using up `state`."""
        return self._run("train", state, *self.data.train_feed.chunk(rows))

    def logits(self, state: State, split: str, number: int = 0) -> Iterator[tuple[Any, float]]:
        """Pass `number` over `split`, a chunk at a time: (lanes, examples, classes) and seconds."""
        feed, rows = self.data.held_out_feed, self.data.held_out_rows[split]
        left = len(self.data.held_out[split].labels)
        for first in range(0, len(rows), feed.capacity):
            chunk = rows[first : first + feed.capacity]
            lanes = np.broadcast_to(chunk, (self.layout.lanes, *chunk.shape))
            place = self.layout.replicated(np.array([Purpose[split.upper()], number, first], "i4"))
            logits, seconds = self._run("evaluate", state, *feed.chunk(lanes), place)
            logits = to_host(logits).reshape(self.layout.lanes, -1, self.network.classes)
            yield logits[:, : min(chunk.size, left)], seconds
            left -= chunk.size
