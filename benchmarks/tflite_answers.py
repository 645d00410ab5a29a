"""What imported TensorFlow Lite models answer, beside LiteRT's reference kernels.

python benchmarks/tflite_answers.py MODELS_FOLDER

The folder has MLPerf Tiny's models, with their inputs as NAME.codes.npy, and ds-cnn.labels.npy.
"""

import sys
import tempfile
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from measuring import print_heading, print_row

import neurogen
from neurogen.codegen.folder import write_folder
from neurogen.codegen.render import source_files
from neurogen.importing.graph.quantising import as_given
from neurogen.importing.tflite_graph import read_tflite
from neurogen.model.reference import Samples
from neurogen.toolchains.host import Host
from neurogen.verifying.native import compiled_replay
from neurogen.verifying.protocol import Batch, Field
from neurogen.verifying.verify import run_batches

_PAIRS, _SAMPLES, _CALIBRATION = [(0, 1), (2, 3), (4, 5), (6, 7), (8, 9), (3, 9)], 10, 300


def litert(path: Path, rows: np.ndarray, tensor: int | None = None) -> np.ndarray:
    """The outputs for each row, or the values of another tensor."""
    interpreter = Interpreter(
        model_path=str(path),
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=tensor is not None,
    )
    interpreter.allocate_tensors()
    (given,), (output,) = interpreter.get_input_details(), interpreter.get_output_details()
    results, wanted = [], output["index"] if tensor is None else tensor
    for row in rows:
        interpreter.set_tensor(given["index"], row.reshape(given["shape"]).astype(given["dtype"]))
        interpreter.invoke()
        results.append(interpreter.get_tensor(wanted).ravel())
    return np.array(results)


def _unpacked(file: Path) -> schema.ModelT:
    return schema.ModelT.InitFromPackedBuf(file.read_bytes())


def _codes(file: Path) -> np.ndarray:
    codes = np.load(file.with_suffix(".codes.npy"))
    return codes.reshape(len(codes), -1)


def exactness(folder: Path) -> None:
    print_heading("Model", "Real inputs", "Random inputs", "Values that differ before any softmax")
    for file in sorted(folder.glob("*.tflite")):
        if (source := read_tflite(file)).needs_sample:
            continue
        noise = np.random.default_rng(0).integers(-128, 128, (100, source.width))
        real = _codes(file) if file.with_suffix(".codes.npy").exists() else noise[:0]
        last, rows = _unpacked(file).subgraphs[0].operators[-1], np.r_[real, noise]
        theirs = litert(file, rows, int((last.inputs if source.classifies else last.outputs)[0]))
        print_row(
            file.stem, len(real), len(noise), int((as_given(source.last).run(rows) != theirs).sum())
        )


def compiled_accuracy(file: Path, labels: np.ndarray) -> None:
    spec = neurogen.from_tflite(file).spec
    result = Field("result", "int16", labels[:, None], is_array=False)
    batch = Batch("classify", "real", (Field("in", "int8", _codes(file)),), (result,))
    with tempfile.TemporaryDirectory() as library, tempfile.TemporaryDirectory() as scratch:
        write_folder(Path(library), source_files(spec))
        ((_, replies),) = run_batches(spec, Path(library), [batch], Host(Path(scratch), ("-O2",)))
    print(
        f"\n{file.stem} through the compiled C: {np.mean(replies['result'][:, 0] == labels):.1%}\n"
    )


def agreement(folder: Path) -> None:
    """Shifted and mirrored copies stand in for images that the calibration has not seen."""
    official, source = folder / "resnet8.tflite", folder / "resnet8-float.tflite"
    images = _codes(official).reshape(-1, 32, 32, 3) + 128.0
    moves = [(1, 2), (-2, 1), (3, -1), (-1, -3), (2, 3)]
    moved = np.concatenate(
        [np.roll(images[:, :, ::way], it, (1, 2)) for way in (1, -1) for it in moves]
    )
    model = neurogen.from_tflite(source, images)
    print_heading(
        "resnet8's inputs", "The official int8 file agrees with the float one", "Ours does"
    )
    for title, rows in (("The sample", images), ("Moved", moved)):
        wanted = litert(source, rows).argmax(axis=1)
        given = litert(official, rows - 128).argmax(axis=1), model.predict(rows).astype(int)
        print_row(f"{title} ({len(rows):,})", *(f"{np.mean(it == wanted):.1%}" for it in given))


def _without(file: Path, kept: list[int], path: Path) -> Path:
    """The same classifier with only these rows of its last layer."""
    model, builder = _unpacked(file), flatbuffers.Builder()
    graph = model.subgraphs[0]
    dense, softmax = graph.operators[-2:]
    for tensor, kind in zip(
        (graph.tensors[it] for it in dense.inputs[1:]), ("i1", "i4"), strict=True
    ):
        rows = model.buffers[tensor.buffer].data.view(kind).reshape(tensor.shape)[kept]
        model.buffers[tensor.buffer].data, tensor.shape = rows.ravel().view("u1"), list(rows.shape)
    for it in (dense, softmax):
        graph.tensors[it.outputs[0]].shape = [1, len(kept)]
    builder.Finish(model.Pack(builder), b"TFL3")
    path.write_bytes(builder.Output())
    return path


def _retaught(
    file: Path, labels: np.ndarray, words: tuple[int, int], given: int
) -> tuple[float, float]:
    """The accuracy on those words and the points lost on the others, by the compiled learner."""
    codes, random = _codes(file), np.random.default_rng(words[0])
    kept = [it for it in range(labels.max() + 1) if it not in words]
    sample = random.permutation(np.flatnonzero(np.isin(labels, kept)))[:_CALIBRATION]
    taught = np.concatenate(
        [random.permutation(np.flatnonzero(labels == it))[:_SAMPLES] for it in words]
    )
    tested = np.setdiff1d(np.arange(len(labels)), np.r_[sample, taught])
    with tempfile.TemporaryDirectory() as scratch:
        cut, data = (
            _without(file, kept, Path(scratch, "cut.tflite")),
            (codes[sample], labels[sample]),
        )
        options = {"labels": kept, "add_labels": list(map(str, words)), "boards": ["nano33ble"]}
        spec = neurogen.from_tflite(cut, *data[:given], **options).spec
    rows = np.r_[tested, taught, tested]
    answers = compiled_replay(spec, Samples(codes[rows], labels[rows, None], np.isin(rows, taught)))
    right, is_new = answers[:, 0] == labels[rows], np.isin(labels[tested], words)
    before, after = right[: len(tested)], right[-len(tested) :]
    return 100 * after[is_new].mean(), 100 * (before[~is_new].mean() - after[~is_new].mean())


def teaching(file: Path, labels: np.ndarray) -> None:
    print()
    print_heading(
        "--data", "The two words, %", "The least", "Points lost on the others", "The most"
    )
    for given, title in enumerate(("None", "Without labels", "With labels")):
        new, lost = np.transpose([_retaught(file, labels, it, given) for it in _PAIRS])
        print_row(title, *(f"{it:.1f}" for it in (new.mean(), new.min(), lost.mean(), lost.max())))


if __name__ == "__main__":
    models = Path(sys.argv[1])
    words = np.load(models / "ds-cnn.labels.npy").ravel().astype(np.int64)
    exactness(models)
    compiled_accuracy(models / "ds-cnn.tflite", words)
    agreement(models)
    teaching(models / "ds-cnn.tflite", words)
