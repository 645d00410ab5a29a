"""Projects whose firmware is built once."""

import shutil

import pytest
from simulated_board import MODELS

from neurogen import Model, Options
from neurogen.device.simulator import Simulation
from neurogen.training.pipeline import train


@pytest.fixture(scope="session")
def built(avr, tmp_path_factory):
    projects = {}

    def get(kind):
        if kind not in projects:
            projects[kind] = tmp_path_factory.mktemp(kind)
            data, options = MODELS[kind]
            Model(train(data, Options(name="co", **options)).spec).generate(projects[kind])
            Simulation.of(projects[kind])
        return projects[kind]

    return get


@pytest.fixture
def project(built, tmp_path):
    return lambda kind, name="co": shutil.copytree(built(kind), tmp_path / name)
