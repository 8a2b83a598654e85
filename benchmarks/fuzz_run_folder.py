"""The run-folder target of fuzz.py: one file of a saved run is damaged, and the checksums mended.

Without the mending every input would stop at the checksum, and the readers behind it go untried.
"""

import io
import json
import random
import shutil
from pathlib import Path

import numpy as np

import fecomn_r as fr
from fecomn_r.runs import storage

RUNS = [
    Path(__file__).parents[1] / "tests/runs" / name
    for name in ("version_1", "version_1_gp", "version_2")
]
VALUES = [None, True, -1, 0, 1.5, 2**70, float("nan"), "", "RF", "GP", "../x.csv", [], [[]], {}]
CELLS = ["", "nan", "inf", "-1", "0", "1e308", "text", "True", "Fe", '"', "99999"]


def changed_json(value, rng):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.2:
        del value[key]
    else:
        value[key] = changed_json(value[key], rng)
    return value


def changed_csv(content, rng):
    rows = [line.split(",") for line in content.decode().splitlines()]
    row = rng.choice([rows[0], rows[1], rng.choice(rows)])
    column = rng.randrange(len(row))
    row[column] = rng.choice([*CELLS, rng.choice(row)])
    rows = rng.choice(
        [
            rows,
            rows,
            rows,
            rows[:1],
            rows[:-1],
            rows + rows[1:],
            [r[:column] + r[column + 1 :] for r in rows],
        ]
    )
    return "\n".join(map(",".join, rows)).encode()


def changed_npz(content, rng):
    arrays = dict(np.load(io.BytesIO(content)))
    name = rng.choice(list(arrays))
    array = arrays.pop(name)
    spoilt = array.copy()
    spoilt.flat[rng.randrange(array.size)] = rng.choice([-1, 0, 1, 17, 10**9])
    flat = array.ravel()
    others = [flat[:0], flat[1:], array[None], array.T, array * np.nan, array.astype(str), -array]
    if rng.random() < 0.9:
        arrays[name] = rng.choice([spoilt] * 5 + others + [np.array(0), array.astype(bool)])
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def make_run(rng: random.Random) -> bytes:
    """`run/file`, a line break, and that file's new content."""
    run = rng.choice(RUNS)
    path = rng.choice(
        [*sorted(run.glob("*.csv")), *sorted(run.glob("*.npz")) * 2, *[run / "run.json"] * 9]
    )
    content = path.read_bytes()
    if path.suffix == ".json":
        content = json.dumps(changed_json(json.loads(content), rng)).encode()
    else:
        content = (changed_csv if path.suffix == ".csv" else changed_npz)(content, rng)
    if rng.random() < 0.05:
        content = content[: rng.randrange(len(content))]
    return f"{run.name}/{path.name}\n".encode() + content


def read_run(path: Path, rng: random.Random) -> None:
    where, content = path.read_bytes().split(b"\n", 1)
    run, name = where.decode().split("/")
    folder = shutil.copytree(RUNS[0].with_name(run), path.with_name("run"), dirs_exist_ok=True)
    (folder / name).write_bytes(content)
    try:
        manifest = json.loads((folder / "run.json").read_bytes())
        if name != "run.json":
            manifest["files"][name] = storage.checksum(name, content)
        (folder / "run.json").write_bytes(storage.seal(manifest))
    except (ValueError, TypeError):
        pass
    opened = fr.load(folder)
    repr(opened)
    assert np.isfinite(opened.predict(opened.data.compositions[:1]).select_dtypes(float)).all(
        axis=None
    )
    repr(opened.explore(0.05 if run == "version_2" else 0.25, 3, jobs=1))
