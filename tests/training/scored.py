"""What the tests of simulated logs share."""

import numpy as np

KINDS = np.repeat(["bolt", "nut", "washer"], 120)


def score(training):
    return training.model.spec.evaluation.frozen[0]


def walks(random, rows, count):
    return random.normal(size=(rows, count)).cumsum(axis=0).T
