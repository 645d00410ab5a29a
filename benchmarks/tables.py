"""The public tables that the benchmarks use, split for training and testing.

They are not shipped. `folder` holds them as their authors saved them, a subfolder each:
those named below, sonar/sonar.csv, and fruit-colour/ with a CSV for each fruit.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import train_test_split

from neurogen.data.dataset import Dataset

SENSORS = [
    *("PT08.S1(CO)", "PT08.S2(NMHC)", "PT08.S3(NOx)", "PT08.S4(NO2)", "PT08.S5(O3)"),
    *("T", "RH", "AH"),
]
Split = tuple[Dataset, Dataset]


def dataset(frame: pd.DataFrame, labels: list[str] | None = None) -> Dataset:
    """Take the last column as the target."""
    names, target = [str(name) for name in frame.columns], frame.iloc[:, -1]
    targets = target.astype(str).map(labels.index) if labels else target
    inputs = frame.iloc[:, :-1].to_numpy(float)
    return Dataset(names[:-1], names[-1:], inputs, targets.to_numpy(float)[:, None], labels or [])


def _pair(train: pd.DataFrame, test: pd.DataFrame, classes: bool) -> Split:
    labels = [str(label) for label in np.unique(train.iloc[:, -1])] if classes else None
    return dataset(train, labels), dataset(test, labels)


def _every_fourth(frame: pd.DataFrame, classes: bool) -> Split:
    held = np.arange(len(frame)) % 4 == 3
    return _pair(frame[~held], frame[held], classes)


def digits() -> Split:
    frame = load_digits(as_frame=True).frame
    parts = train_test_split(frame, test_size=0.3, stratify=frame.target, random_state=0)
    return _pair(*parts, classes=True)


def iris() -> Split:
    return _every_fourth(load_iris(as_frame=True).frame, classes=True)


def splits(folder: Path) -> dict[str, Split]:
    def read(name: str, **options: object) -> pd.DataFrame:
        return pd.read_csv(folder / name, **options)

    pendigits = (read(f"pendigits/pendigits.{part}", header=None) for part in ("tra", "tes"))
    return {
        "ccpp": _every_fourth(read("ccpp/Folds5x2_pp.csv"), False),
        "wine-quality": _every_fourth(read("wine-quality/winequality-red.csv", sep=";"), False),
        "banknote": _every_fourth(read("banknote/banknote_authentication.csv", header=None), True),
        "wall-robot": _every_fourth(read("wall-robot/sensor_readings_4.data", header=None), True),
        "pendigits": _pair(*pendigits, classes=True),
        "digits": digits(),
    }


def air_quality(folder: Path, target: str) -> Dataset:
    frame = pd.read_csv(folder / "air-quality/AirQualityUCI.csv", sep=";", decimal=",")
    return dataset(frame[[*SENSORS, target]].replace(-200, np.nan).dropna())
