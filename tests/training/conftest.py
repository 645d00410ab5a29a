"""Training on a table of columns, as a user's file."""

import numpy as np
import pandas as pd
import pytest

import neurogen
from neurogen import Options, Selection


@pytest.fixture
def random():
    return np.random.default_rng(5)


@pytest.fixture
def train(tmp_path):
    def trained(columns, target="y", task=None, inputs=(), **options):
        pd.DataFrame(columns).to_csv(tmp_path / "log.csv", index=False, float_format="%.3f")
        selection = Selection([target] * bool(target), inputs, task=task)
        return neurogen.train(tmp_path / "log.csv", selection, Options(**options))

    return trained
