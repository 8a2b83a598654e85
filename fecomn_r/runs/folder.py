"""Write a run folder. docs/run-folder.md gives the format, and loading.py reads it."""

import os
import platform
from dataclasses import asdict, fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from fecomn_r.discovery.findings import Findings
from fecomn_r.discovery.refits import Refits
from fecomn_r.models.benchmark import Benchmark
from fecomn_r.report.chapter import Chapter
from fecomn_r.runs.storage import check_free, pack, write_folder
from fecomn_r.tables.writing import to_csv

PYTHON_PACKAGES = ("fecomn-r", "numpy", "pandas", "scipy", "numba", "scikit-learn", "shap")
CHECK_ROWS = 50
_INHERITED = ("normalize", "balance", "ignore")


def save_benchmark(compared: Benchmark, folder: str | os.PathLike) -> Path:
    """Write the comparison alone, with replay.R. The folder must be new or empty."""
    return write_folder(folder, _manifest(compared), _files(compared))


def save_run(
    findings: Findings,
    refits: Refits,
    chapter: Chapter | None,
    folder: str | os.PathLike,
    jobs: int | None,
) -> Path:
    from fecomn_r.report.page import render

    check_free(folder)
    screen, explanation = findings.screen, findings.explanation
    manifest: dict[str, Any] = _manifest(findings.benchmark) | {
        "algorithm": findings.algorithm,
        "margin": findings.predictor.margin,
        "screen": {
            field.name: value
            for field in fields(screen)
            if isinstance(value := getattr(screen, field.name), str | int | float)
            and not pd.isna(value)
        },
        "shap": {"base": explanation.base, "tuned": bool(explanation.tuned)},
        "crosscheck_notes": findings.crosscheck.notes,
    }
    tables = {
        "screen": screen.top,
        "shap": explanation.values.reset_index(),
        "importance": explanation.importance(grouped=True),
        "crosscheck": findings.crosscheck.checks,
        **({} if screen.region is None else {"region": screen.region}),
    }
    if chapter:
        text = {name: _text_columns(table) for name, table in chapter.tables.items()}
        manifest["chapter"] = vars(chapter) | {"tables": text}
        tables |= chapter.tables
    files = _files(findings.benchmark) | _csv_files(tables) | _model_files(findings, refits)
    files |= render(findings, refits, chapter, versions=manifest["versions"]["python"], jobs=jobs)
    return write_folder(folder, manifest, files)


def _manifest(compared: Benchmark) -> dict[str, Any]:
    data = compared.data
    return {
        "input": {
            "name": data.name,
            "sha256": data.sha256,
            "simulated": data.simulated,
            "credit": data.credit,
            "notes": data.notes,
            "target": data.target_name,
            "label": data.label,
            "reading": {name: getattr(data.reading, name) for name in _INHERITED},
        },
        "maximize": data.maximize,
        "seed": compared.settings.seed,
        "options": asdict(compared.settings),
        "versions": {
            "python": {"Python": platform.python_version()}
            | {name: version(name) for name in PYTHON_PACKAGES},
            "r": compared.versions,
        },
        "algorithm": compared.best,
        "notes": compared.notes,
        "properties": list(compared.describer.properties.columns),
        "descriptors": compared.describer.names,
        "algorithms": {label: asdict(entry) for label, entry in compared.algorithms.items()},
        "resample_seeds": compared.folds.seeds.tolist(),
    }


def _files(compared: Benchmark) -> dict[str, bytes]:
    from fecomn_r.parity.replay import replay_script

    tables = {
        "measurements": compared.data.overview(),
        "descriptors": compared.descriptors,
        "elements": compared.describer.properties.reset_index(),
        "folds": compared.folds.frame(),
        "tuning": compared.tuning,
        "leaderboard": compared.leaderboard,
    }
    data = compared.data
    errors = (
        pd.DataFrame()
        if data.errors is None
        else data.errors.rename_axis("row").reset_index(name="error")
    )
    optional = {"pending": data.pending, "failed": data.failed, "errors": errors}
    tables |= {name: table for name, table in optional.items() if len(table)}
    return _csv_files(tables) | {
        "held_out.npz": pack(compared.held_out),
        "test_predictions.npz": pack(compared.test_predictions),
        "replay.R": replay_script().encode(),
    }


def _model_files(findings: Findings, refits: Refits) -> dict[str, bytes]:
    predictor = findings.predictor
    rows = predictor.measured.index.to_numpy()
    check_rows = rows[:: -(-len(rows) // CHECK_ROWS)]
    x = findings.benchmark.matrix(findings.algorithm)
    fit = {
        "rows": rows,
        "seed": findings.benchmark.recipe(findings.algorithm).seed,
        "check_rows": check_rows,
        "check_predictions": predictor.model.predict(x[check_rows]),
        "by_region": findings.by_region,
    }
    return {
        "fit.npz": pack(fit),
        "model.npz": pack(predictor.model.arrays()),
        "refits.npz": pack(refits.arrays()),
    }


def _csv_files(tables: dict[str, pd.DataFrame]) -> dict[str, bytes]:
    return {f"{name}.csv": to_csv(table).encode() for name, table in tables.items()}


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [str(name) for name, column in table.items() if column.dtype.kind in "OSU"]
