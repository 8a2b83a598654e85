"""Read a run folder. Nothing in it is executed."""

import os
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fecomn_r import progress
from fecomn_r.chemistry.descriptors import Describer
from fecomn_r.chemistry.elements import symbols
from fecomn_r.discovery.explain import Explanation
from fecomn_r.discovery.findings import Findings
from fecomn_r.discovery.predictor import Predictor
from fecomn_r.discovery.refits import Refits
from fecomn_r.discovery.screen import Screen
from fecomn_r.errors import FitError, InputError
from fecomn_r.models.algorithms import FOREST, Algorithm
from fecomn_r.models.benchmark import Benchmark
from fecomn_r.models.examples import Examples
from fecomn_r.models.fitted import Model, RModel
from fecomn_r.models.folds import Folds
from fecomn_r.models.forest import Forest
from fecomn_r.models.settings import Settings
from fecomn_r.parity.crosscheck import Crosscheck
from fecomn_r.report.chapter import Chapter
from fecomn_r.results import Floats
from fecomn_r.runs.run import Run
from fecomn_r.runs.storage import MANIFEST, Stored
from fecomn_r.tables.measurements import Measurements
from fecomn_r.tables.options import Reading

# Of the target's standard deviation. Another processor changes the last few bits only.
CHECK_TOLERANCE = 1e-6


def load_benchmark(folder: str | os.PathLike) -> Benchmark:
    """The comparison of algorithms in any run folder."""
    return _benchmark(Stored(folder))


def load(folder: str | os.PathLike) -> Run:
    """Open what `run` or `reproduce` saved. A forest or a Gaussian process then needs no R."""
    stored = Stored(folder)
    manifest, compared = stored.manifest, _benchmark(stored)
    if "screen" not in manifest:
        raise InputError(
            f"{stored.path} holds a benchmark, which has no model. Use `fecomn run` to make one."
        )
    with stored.reading(MANIFEST):
        label = manifest["algorithm"]
        recipe, examples = compared.recipe(label), compared.examples(label)
    with stored.reading("fit.npz"):
        fit = stored.arrays("fit.npz")
        rows, seed, by_region = fit["rows"], int(fit["seed"]), fit["by_region"].astype(float)
        probe, expected = examples.x[fit["check_rows"]], fit["check_predictions"].astype(float)
        measured, examples = compared.data.compositions.iloc[rows], examples.take(rows)
        x, y = examples.x, examples.y
        _require(len(rows) > 1 and len(probe) > 0 and expected.shape == (len(probe),))
        _require(np.isfinite(expected).all() and by_region.shape == compared.folds.training.shape)
    with stored.reading("model.npz"):
        arrays = stored.arrays("model.npz")
        model: Model
        if label == FOREST:
            model = Forest.from_arrays(arrays, x.shape[1])
        elif recipe.algorithm.language == "R":
            model = RModel(label, recipe.params, x, y, seed, arrays.get("weights"))
        else:
            from fecomn_r.models.gaussian_process import GaussianProcess

            model = GaussianProcess.from_arrays(arrays)
    with stored.reading(MANIFEST):
        margin = float(manifest["margin"])
        _require(np.isfinite(margin) and compared.data.maximize is not None)
    if changed := stored.changed():
        progress.note(
            f"Missing or changed since the run: {', '.join(changed)}. Predicting still works."
        )
    predictor = Predictor(compared.describer, recipe.algorithm, model, measured, margin)
    return Run(
        compared,
        predictor,
        partial(_findings, stored, compared, predictor, by_region),
        partial(_refits, stored, model, examples),
        partial(_chapter, stored) if "chapter" in manifest else None,
        partial(_check, stored, model, probe, expected, y.std()),
    )


def _findings(
    stored: Stored, compared: Benchmark, predictor: Predictor, by_region: Floats
) -> Findings:
    manifest = stored.manifest
    with stored.reading(MANIFEST):
        region = stored.table("region.csv") if "region.csv" in manifest["files"] else None
        findings = Findings(
            compared,
            predictor,
            Screen(stored.table("screen.csv"), region=region, **manifest["screen"]),
            _explanation(stored, compared),
            Crosscheck(_checks(stored), tuple(manifest["crosscheck_notes"])),
            by_region,
        )
    # A summary reads all of its part, so what passes here can be shown and used.
    for name, summary in [
        ("screen.csv", findings.screen.summary),
        ("shap.csv", findings.explanation.summary),
        ("crosscheck.csv", findings.crosscheck.summary),
        ("test_predictions.npz", findings.trust),
    ]:
        with stored.reading(name):
            summary()
    return findings


def _benchmark(stored: Stored) -> Benchmark:
    manifest = stored.manifest
    data = _measurements(stored)
    with stored.reading("elements.csv"):
        properties = stored.table("elements.csv").set_index("symbol").astype(float)
        properties.columns = pd.Index(manifest["properties"])
        _require(tuple(properties.index) == symbols() and properties.columns.is_unique)
    with stored.reading("descriptors.csv"):
        describer = Describer(properties, tuple(manifest["descriptors"]))
        descriptors = (
            stored.table("descriptors.csv").astype(float).set_axis(describer.names, axis=1)
        )
        _require(len(descriptors) == len(data) and np.isfinite(descriptors.to_numpy()).all())
        _require(all(name.removeprefix("delta_") in properties for name in describer.names))
    with stored.reading("folds.csv"):
        folds = Folds.from_frame(stored.table("folds.csv"), len(data), manifest["resample_seeds"])
        _require(len(folds.training) + len(folds.test) == len(data))
    with stored.reading(MANIFEST):
        compared = Benchmark(
            data,
            Settings(**_tuples(manifest["options"])),
            describer,
            descriptors,
            folds,
            {label: Algorithm(**_tuples(entry)) for label, entry in manifest["algorithms"].items()},
            stored.table("tuning.csv"),
            stored.table("leaderboard.csv", text=("language", "note")),
            stored.arrays("held_out.npz"),
            stored.arrays("test_predictions.npz"),
            tuple(manifest["notes"]),
            dict(manifest["versions"]["r"]),
        )
    with stored.reading("leaderboard.csv"):
        compared.summary()
        compared.overview()
    return compared


def _measurements(stored: Stored) -> Measurements:
    with stored.reading(MANIFEST):
        source = _tuples(stored.manifest["input"])
        name = str(source.pop("target"))
        source["reading"] = Reading(**source.get("reading", {}))
        saved = stored.manifest["files"]
    with stored.reading("measurements.csv"):
        table = stored.table("measurements.csv").astype(float)
        compositions, target = table.iloc[:, :-1], table.iloc[:, -1].rename(name)
        _require(set(compositions) <= set(symbols()) and np.isfinite(table.to_numpy()).all())
        _require(np.allclose(compositions.sum(axis=1), 1) and (compositions >= 0).all(axis=None))
    with stored.reading(MANIFEST):
        for kind in ("pending", "failed"):
            there = f"{kind}.csv" in saved
            source[kind] = stored.table(f"{kind}.csv") if there else compositions.iloc[:0]
        if "errors.csv" in saved:
            source["errors"] = stored.table("errors.csv")["error"].astype(float)
            _require(len(source["errors"]) == len(target))
        return Measurements(
            compositions, target, maximize=stored.manifest.get("maximize"), **source
        )


def _explanation(stored: Stored, compared: Benchmark) -> Explanation:
    with stored.reading("shap.csv"):
        values = (
            stored.table("shap.csv").set_index("row").set_axis(compared.describer.names, axis=1)
        )
    return Explanation(values, descriptors=compared.descriptors, **stored.manifest["shap"])


def _checks(stored: Stored) -> pd.DataFrame:
    return stored.table("crosscheck.csv", text=("outcome", "detail"))


def _chapter(stored: Stored) -> Chapter:
    with stored.reading(MANIFEST):
        entry = _tuples(stored.manifest["chapter"])
        tables = entry["tables"].items()
        entry["tables"] = {name: stored.table(f"{name}.csv", tuple(text)) for name, text in tables}
        _require(all(isinstance(line, str) for line in entry["findings"]))
        return Chapter(**entry)


def _refits(stored: Stored, model: Model, examples: Examples) -> Refits:
    with stored.reading("refits.npz"):
        return Refits.from_arrays(stored.arrays("refits.npz"), model, examples)


def _check(stored: Stored, model: Model, probe: Floats, expected: Floats, spread: float) -> None:
    with stored.reading("model.npz"):
        difference = np.abs(model.predict(probe) - expected).max()
    if not difference <= CHECK_TOLERANCE * spread:
        made_with = ", ".join(f"{k} {v}" for k, v in stored.manifest["versions"]["r"].items())
        raise FitError(
            f"The model in {stored.path} differs here by {difference:.3g} from the predictions in "
            f"its fit.npz. It was made with {made_with}. Use those versions, or make the run again."
        )


def _tuples(entry: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in entry.items()}


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("it does not fit the rest of the run")
