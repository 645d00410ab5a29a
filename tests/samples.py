"""Simulated data, and models made from it."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import source_files
from neurogen.data.dataset import Dataset
from neurogen.model.reference import Samples
from neurogen.toolchains.host import Host
from neurogen.training.options import Options
from neurogen.training.trained import Trained
from neurogen.verifying.cases import Cases
from neurogen.verifying.verify import run_batches


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def dataset(inputs, targets, labels=()):
    targets = np.c_[np.asarray(targets, float)]
    names = [f"x{i}" for i in range(inputs.shape[1])], [f"y{i}" for i in range(targets.shape[1])]
    return Dataset(*names, np.asarray(inputs, float), targets, list(labels))


def quantities(inputs=3, outputs=1, rows=300, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    z = random.normal(size=(rows, inputs))
    y = z @ random.normal(size=(inputs, outputs)) + noise * random.normal(size=(rows, outputs))
    return dataset(z * random.uniform(0.1, 50, inputs) + random.uniform(-100, 900, inputs), y + 20)


def classes(inputs=4, count=3, rows=300, seed=0):
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(rows) % count)
    x = 3 * random.normal(size=(count, inputs))[labels] + random.normal(size=(rows, inputs))
    return dataset(x, labels, [f"class {i:03}" for i in range(count)])


def frame(data):
    table = pd.DataFrame(data.inputs.round(3), columns=data.input_names)
    targets = data.targets.round(3)
    table[data.target_names] = (
        np.array(data.labels)[targets.astype(int)] if data.labels else targets
    )
    return table


def save(data, path):
    frame(data).to_csv(path, index=False)
    return path


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def at_width(data, width, **options):
    return Trained.on(data, Options(**options)).to_fixed_point(width)


def samples(spec, data):
    return Samples.of(spec, spec.inputs.encode(data.inputs)[0], data.targets)


def library(spec, folder):
    write_folder(folder, source_files(spec))
    return folder


def compiled_answers(model, rows):
    """What the compiled C answers for rows in sensor units, in labels or units."""
    spec = model.spec
    batches = Cases(spec, dataset(rows, np.zeros((len(rows), 0)))).batches()
    batch = next(b for b in batches if b.name == ("classify" if spec.labels else "predict"))
    assert len(batch) == len(rows)
    with tempfile.TemporaryDirectory() as scratch:
        folder = library(spec, Path(scratch, "library"))
        ((_, replies),) = run_batches(spec, folder, [batch], Host(Path(scratch)))
    if spec.labels:
        return np.array([*spec.labels, ""])[replies["result"][:, 0]]
    return spec.outputs.decode(replies["out"])[:, 0]


CONSOLE = """
#include <model_console.hpp>
int main() {
    static Model model;
    static ModelConsole console(model, Serial);
    for (model.begin(); !feof(stdin); yield()) console.poll();
}
"""
