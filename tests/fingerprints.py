"""Hash what every public function of a stored model does, in compiled C and in Python.

It knows only the manual and format 1, so it runs unchanged on the release that made the fixtures.
"""

import ctypes
import hashlib
import json
import re
import subprocess

import numpy as np

from neurogen import Model

ROWS = 300
_CALLBACK = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_void_p, ctypes.c_uint32, ctypes.c_void_p, ctypes.c_size_t
)
_RESULTS = {"bool": ctypes.c_bool, "uint8_t": ctypes.c_uint8, "int16_t": ctypes.c_int16}


def _digest(parts):
    return hashlib.sha256(b"".join(np.asarray(it).tobytes() for it in parts)).hexdigest()[:12]


def _codes(tensor):
    """Rows that lie from a thousandth of the range to all of it from the typical ones."""
    size = ROWS * len(tensor["columns"])
    waves = (np.arange(1, size + 1).reshape(ROWS, -1) ** 2 * 7919 % 2001) / 1000 - 1
    reach = (tensor["high"] - tensor["low"]) / 2.0 ** (np.arange(ROWS)[:, None] // 10 % 11)
    return np.rint([column["typical"] for column in tensor["columns"]] + waves * reach)


def _readings(tensor):
    gains, origins = np.transpose([(it["gain"], it["origin"]) for it in tensor["columns"]])
    return _codes(tensor) / gains + origins


def _scaled(tensor):
    scaled = _readings(tensor) * [column["scale"] for column in tensor["columns"]]
    return np.rint(scaled).clip(-(2**31), 2**31 - 1).astype(np.int32)


def _narrow(tensor):
    dtype = {8: np.uint8, 16: np.int16, 32: np.int32}[tensor["bits"]]
    return _codes(tensor).clip(tensor["low"], tensor["high"]).astype(dtype)


class Library:
    def __init__(self, path, folder):
        self.stored = json.loads(path.read_text("utf-8"))
        name = self.name = self.stored["name"]
        Model.load(path).for_boards(["esp32dev"]).generate(folder)
        source, shared = folder / "lib" / name / "src", folder / "model.so"
        subprocess.run(["gcc", "-shared", "-fPIC", *source.glob("*.c"), "-o", shared], check=True)
        self.c = ctypes.CDLL(str(shared))
        header = (source / f"{name}.h").read_text("utf-8")
        self.macros = dict(re.findall(rf"#define {name.upper()}_(\w+) (.*?)(?: /\*|\n)", header))
        pattern = rf"^([\w ]+?) \*?{name}_(\w+)\(([^;]*)\);"
        self.functions = {
            function: (returns, re.findall(r"(\w+)(?:\[[^\]]*\])?\s*(?:,|$)", parameters))
            for returns, function, parameters in re.findall(pattern, header, re.MULTILINE)
            if function != "stream_push_pcm"  # That release lacks it.
        }

    def _arguments(self, function):
        """A row of values for each call, by the names of the parameters."""
        stored, count = self.stored, np.arange(ROWS)
        inputs, outputs = stored["inputs"], stored["outputs"]
        sensors = stored.get("stream", {}).get("channels", inputs)
        tensor = outputs if re.search("target|decode", function) else inputs
        tensor = sensors if re.search("sample|push", function) else tensor
        units = _scaled(tensor) if "_int" in function else _readings(tensor).astype(np.float32)
        label = count % (len(stored.get("labels", ())) + 2) - 1
        return {
            **dict.fromkeys(["units", "sample"], units),
            **dict.fromkeys(["out", "target"], _narrow(outputs)),
            **dict.fromkeys(["label", "action"], label),
            "in": _narrow(inputs),
            "codes": _narrow(sensors),
            "reference": _narrow(inputs)[:, 0],
            "desired": _narrow(outputs)[::-1, 0] // 3,
            "percent": count * 37 % 241 - 120,
            "millionths": count**3 * (count % 5 > 0),
            "text": np.zeros((ROWS, 256), np.uint8),
        } | {
            "cancel": {"sample": _narrow(inputs)[:, 0]},
            "context": {"out": np.zeros((ROWS, 256), np.uint8)},
        }.get(function, {})

    def _calls(self, function, shared, rows=ROWS):
        returns, names = self.functions[function]
        call, values = getattr(self.c, f"{self.name}_{function}"), self._arguments(function)
        call.restype = (
            None if returns in ("void", "const char") else _RESULTS.get(returns, ctypes.c_int)
        )
        for row in range(rows):
            given = [shared[it] if it in shared else values[it][row].copy() for it in names]
            passed = [ctypes.c_void_p(it.ctypes.data) if it.shape else int(it) for it in given]
            yield int(call(*passed) or 0)
            yield from (
                it.copy() for it, name in zip(given, names, strict=True) if name not in shared
            )

    def fingerprint(self, function):
        """A learner has learned, and saved, a little first."""
        learner, stream, medium = np.zeros((3, 1 << 16), np.uint8)

        def read(_, offset, into, count):
            return bool(ctypes.memmove(into, medium.ctypes.data + offset, count))

        def write(_, offset, given, count):
            return bool(ctypes.memmove(medium.ctypes.data + offset, given, count))

        callbacks = _CALLBACK(read), _CALLBACK(write)
        storage = np.array([*(ctypes.cast(it, ctypes.c_void_p).value for it in callbacks), 0])
        shared = {"self": learner, "stream": stream, "storage": storage}
        for first, rows in (("init", 1), ("update", 20), ("save", 1), ("update", 5)):
            if f"learner_{first}" in self.functions:
                list(self._calls(f"learner_{first}", shared, rows))
        return _digest([*self._calls(function, shared), learner, medium])


def fingerprints(path, folder):
    library, model = Library(path, folder), Model.load(path)
    stored = library.stored
    found = {function: library.fingerprint(function) for function in library.functions}
    rows = _readings(stored.get("stream", {}).get("channels", stored["inputs"]))
    found["Model.predict"] = _digest([model.predict(rows)])
    if "learning" in stored:
        labels = stored.get("labels")
        truths = np.resize(labels, ROWS) if labels else _readings(stored["outputs"])
        found["Model.replay"] = _digest([model.replay(model.dataset(rows, truths)).values])
    return found | {f"#{name}": value for name, value in library.macros.items()}
