"""What the generated sketch calls of a model, and so what a board's linker keeps."""

from neurogen.model.spec import ModelSpec

_SAVING = "learner_init", "learner_save", "learner_resume", "storage_erase"


def linked_functions(spec: ModelSpec) -> list[str]:
    """The float path through the C API. A learner never calls its frozen twin."""
    if spec.filter:
        return ["encode", "encode_target", "learner_update", *_SAVING]
    prefix = "learner_" if spec.learning else ""
    names = ["encode", *["stream_push"] * bool(spec.stream), f"{prefix}predict"]
    names += [f"{prefix}classify", "label"] if spec.classifies else ["decode"]
    if spec.learning:
        names += ["learner_update", "learner_teach" if spec.classifies else "encode_target"]
        names += [*["learner_adapt"] * spec.unsupervised, *_SAVING]
    return names
