"""What each table holds."""

from collections.abc import Sequence

from .arms import Arm, choose_rate
from .cost import Cost
from .formats import MISSING, Table
from .statistics import LEVEL, Estimate
from .study import Record, Study
from .verdicts import Row

INTERVALS = f"Means over completed seeds ± half the {1 - LEVEL:.0%} t interval"

# The accuracy table's columns that set a row against the baseline.
PAIRED_HEADINGS = ("Difference", "p", "Verdict")

# A result's suffix: its heading, the factor that it is shown at, and its decimals.
UNCERTAINTY_COLUMNS = {
    "accuracy": ("Accuracy (%)", 100, 2),
    "confidence": ("Confidence (%)", 100, 2),
    "loss": ("Log-loss", 1, 3),
    "calibration_error": ("Calibration error (%)", 100, 2),
    "entropy": ("Entropy", 1, 3),
    "spread": ("Spread", 1, 3),
}


def accuracy_table(study: Study, baseline: str, rows: list[Row], notices: list[str]) -> Table:
    several_rates = len({run.learning_rate for run in study.runs}) > 1
    altered = any(row.published and row.published["differences"] for row in rows)
    title = f"Test accuracy of {study.recipe.get('model')} on {study.data.get('name')}"
    legend = f"{INTERVALS}, at the last epoch."
    if any(row.difference for row in rows):
        legend += f" Differences from {baseline} are in points, paired by seed."
    if any(row.p_value is not None for row in rows):
        legend += f" p has Holm's correction; better or worse needs p < {LEVEL}."
    if several_rates and any(row.arm.by_seed("validation_accuracy") for row in rows):
        legend += " Rates are chosen on validation accuracy."
    return Table(
        name="accuracy",
        title=f"{title} (shortened or altered recipe)" if altered else title,
        lines=[line for row in rows for line in _accuracy_lines(row, several_rates)],
        records=[_accuracy_record(row, baseline) for row in rows],
        text_headings=("Activation", "Seeds", "Verdict"),
        legend=legend,
        notices=notices,
    )


def _accuracy_lines(row: Row, with_rate: bool) -> list[dict[str, str]]:
    names = row.tested_as()
    first = {
        "Activation": names.pop(""),
        "Rate": f"{row.arm.learning_rate:g}" if with_rate else MISSING,
        "Seeds": _seed_count(row.arm),
        "Accuracy (%)": shown(row.accuracy),
        "Difference": shown(row.difference, sign="+"),
        "p": _shown_p(row.p_value),
        "Verdict": str(row.verdict),
        "Published (%)": _shown_published(row.published),
    }
    averaged = [
        {"Activation": name, "Accuracy (%)": shown(row.arm.estimate(f"{prefix}test_accuracy"))}
        for prefix, name in names.items()
    ]
    return [first, *averaged]


def _accuracy_record(row: Row, baseline: str) -> Record:
    record = {
        **_arm_record(row.arm),
        **_numbers("test_accuracy", row.accuracy),
        "baseline": baseline,
        "pairs": row.difference.count if row.difference else None,
        **_numbers("difference", row.difference),
        "p_holm": row.p_value,
        "verdict": str(row.verdict),
    }
    if ensemble := row.arm.estimate("ensemble_test_accuracy"):
        record["ensemble_passes"] = row.arm.setting("ensemble_passes")
        record |= _numbers("ensemble_test_accuracy", ensemble)
    if published := row.published:
        record["published_accuracy"] = published["accuracy"]
        record["published_source"] = published["source"]
        record["recipe"] = "shortened or altered" if published["differences"] else "as published"
        record["recipe_differences"] = "; ".join(published["differences"])
    return record


def rate_table(grids: dict[str, list[Arm]]) -> Table | None:
    if all(len(grid) == 1 for grid in grids.values()):
        return None
    lines, records = [], []
    for grid in grids.values():
        chosen = choose_rate(grid)
        for arm in grid:
            score = arm.validation_score
            lines.append(
                {
                    "Activation": arm.activation,
                    "Rate": f"{arm.learning_rate:g}",
                    "Seeds": _seed_count(arm),
                    "Validation accuracy (%)": MISSING if score is None else f"{100 * score:.2f}",
                    "Chosen": "yes" if arm is chosen else MISSING,
                }
            )
            records.append({**_arm_record(arm), "validation_score": score, "chosen": arm is chosen})
    legend = "Means over finished seeds. A diverged seed scores 0."
    text_headings = ("Activation", "Seeds", "Chosen")
    return Table("learning-rates", "Learning rates", lines, records, text_headings, legend)


def uncertainty_table(rows: list[Row]) -> Table | None:
    lines, records = [], []
    for split in ("test", "noisy_test"):
        for row in rows:
            noise = row.arm.setting("test_noise") if split == "noisy_test" else 0
            for prefix, name in row.tested_as().items():
                if not row.arm.by_seed(f"{prefix}{split}_accuracy"):
                    continue
                line = {"Activation": name, "Seeds": _seed_count(row.arm)}
                line["Test noise"] = f"{noise:g}" if noise else MISSING
                passes = row.arm.setting("ensemble_passes") if prefix else 1
                record = {**_arm_record(row.arm), "passes": passes, "test_noise": noise}
                for figure, (heading, factor, decimals) in UNCERTAINTY_COLUMNS.items():
                    value = row.arm.estimate(f"{prefix}{split}_{figure}")
                    line[heading] = shown(value, factor, decimals)
                    record |= _numbers(figure, value)
                lines.append(line)
                records.append(record)
    if not lines:
        return None
    legend = (
        f"{INTERVALS}. Confidence is the mean top probability. Log-loss and entropy are in nats. "
        "Calibration error is the expected one, over 15 bins."
    )
    if any(record["spread"] is not None for record in records):
        legend += " Spread is the standard deviation of the top class's probability over passes."
    if any(record["test_noise"] for record in records):
        legend += " Test noise is the standard deviation of Gaussian noise added to the images."
    title = "Uncertainty on the test split"
    return Table("uncertainty", title, lines, records, ("Activation", "Seeds"), legend)


def cost_table(costs: Sequence[Cost]) -> Table | None:
    if not costs:
        return None
    lines, records = [], []
    for cost in costs:
        weights = cost.row.arm.runs[0].setup.get("weights")
        line = {"Activation": cost.row.name, "Weights": f"{weights:,}" if weights else MISSING}
        record = {**_arm_record(cost.row.arm), "weights": weights, "reference": cost.reference}
        for phase, heading in (("train", "Training"), ("test", "Testing")):
            seconds, ratio = cost.seconds.get(phase), cost.ratios.get(phase)
            line[f"{heading} (s)"] = MISSING if seconds is None else f"{seconds:,.3f}"
            line[f"{heading} (×)"] = MISSING if ratio is None else f"{ratio:.2f}"
            record |= {f"{phase}_seconds": seconds, f"{phase}_ratio": ratio}
        lines.append(line)
        records.append(record)
    legend = (
        "Median seconds for one epoch of training and one pass over the test split, without "
        f"compilation, and as a multiple of the time with {costs[0].reference}. "
        "Other work on the machine shows in these times."
    )
    return Table("cost", "Cost", lines, records, ("Activation",), legend)


def _arm_record(arm: Arm) -> Record:
    return {
        "activation": arm.activation,
        "learning_rate": arm.learning_rate,
        "completed": len(arm.completed),
        "diverged": len(arm.seeds("diverged")),
        "unfinished": len(arm.seeds("unfinished")),
    }


def _seed_count(arm: Arm) -> str:
    counts = _arm_record(arm)
    lost = [f"{counts[status]} {status}" for status in ("diverged", "unfinished") if counts[status]]
    if not lost:
        return str(len(arm.runs))
    return f"{counts['completed']} of {len(arm.runs)} ({', '.join(lost)})"


def _numbers(name: str, value: Estimate | None) -> Record:
    low, high = (value and value.interval) or (None, None)
    return {name: value.mean if value else None, f"{name}_low": low, f"{name}_high": high}


def shown(value: Estimate | None, factor: float = 100, decimals: int = 2, sign: str = "") -> str:
    if value is None:
        return MISSING
    mean = f"{factor * value.mean:{sign}z.{decimals}f}".replace("-", "−")
    return mean if value.margin is None else f"{mean} ± {factor * value.margin:.{decimals}f}"


def _shown_p(p_value: float | None) -> str:
    if p_value is None:
        return MISSING
    return "<0.0001" if p_value < 0.0001 else f"{p_value:.4f}"


def _shown_published(published: Record | None) -> str:
    if published is None:
        return MISSING
    warning = " (recipe differs)" if published["differences"] else ""
    return f"{100 * published['accuracy']:.2f}{warning}"
