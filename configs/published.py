"""The papers' accuracies, and how far a run's recipe is from the one behind each."""

import csv
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .loading import load
from .schema import Config

# A file or folder counts as a public data set if it has its name, split sizes and class count.
_OFFICIAL = {
    "cifar10": ("cifar10", 50000, 10000, 10),
    "cifar100": ("cifar100", 50000, 10000, 100),
    "stl10": ("stl10", 5000, 8000, 10),
    "imdb_reviews": ("imdb", 25000, 25000, 2),
}
# These decide what is measured and when, not what is trained.
_IMMATERIAL = {"eval_every", "ensemble_passes", "test_noise", "test_fraction", "data_seed"}
_IMMATERIAL |= {"text_column", "label_column", "warmup_scale"}


@functools.cache
def published_rows() -> list[dict[str, str]]:
    with Path(__file__).with_name("published.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def official_name(name: str, sizes: Mapping[str, int], classes: int) -> str | None:
    plain = "".join(filter(str.isalnum, name.lower()))
    for official, (stem, *shape) in _OFFICIAL.items():
        if stem in plain and shape == [sizes.get("train"), sizes.get("test"), classes]:
            return official
    return None


def published_figure(
    config: Config, dataset: str | None, activation: str, learning_rate: float
) -> dict[str, Any] | None:
    """The figure for this model, data set and activation whose recipe is nearest to `config`."""
    ours = config.recipe() | {"learning_rate": learning_rate}
    candidates: list[dict[str, Any]] = []
    for row in published_rows():
        if row["activation"] != activation:
            continue
        paper = load(row["preset"])
        if (paper.model, paper.dataset) == (config.model, dataset):
            theirs = paper.recipe() | {"learning_rate": paper.learning_rate[0]}
            names = [name for name in ours if name not in _IMMATERIAL]
            if ours["epochs"] == theirs["epochs"]:
                names.append("warmup_scale")
            origin = "our reading" if "our reading" in row["source"] else "published"
            differences = [
                f"{name} {_shown(ours[name])} ({origin}: {_shown(theirs[name])})"
                for name in names
                if ours[name] != theirs[name]
            ]
            accuracy = round(float(row["percent"]) / 100, 6)
            candidates.append(
                {"accuracy": accuracy, "source": row["source"], "differences": differences}
            )
    return min(candidates, key=lambda candidate: len(candidate["differences"]), default=None)


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(str, value)) or "none"
    return "default" if value is None else str(value)
