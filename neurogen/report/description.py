"""What a model is, in a phrase."""

from neurogen.model.spec import ModelSpec


def _own_title(spec: ModelSpec) -> str:
    return "".join(it.words.title for it in spec.parts).format(inputs=len(spec.inputs.columns))


def title(spec: ModelSpec) -> str:
    """With none of the user's words in it."""
    return _own_title(spec) or f"a {spec.shape} network"


def description(spec: ModelSpec) -> str:
    words = [layer.words for layer in spec.layers]
    kinds = dict.fromkeys(it.adjective for it in words if it.adjective not in ("", "linear"))
    memory = spec.frontend.words.adjective if spec.frontend else ""
    adjective = " ".join(filter(None, ["/".join(kinds) or "linear", memory]))
    is_lone = spec.shape.partition("-")[2] == "1"
    noun = "neuron" if is_lone else f"{words[0].noun} of shape {spec.shape}"
    verb = spec.head.verb or ("forecasts" if spec.forecasts else "predicts")
    targets = ", ".join(f'"{target}"' for target in spec.targets)
    if spec.outputs.shape:
        targets = f"{len(spec.targets):,} values"
    targets += f" {spec.horizon} samples ahead" * (spec.horizon > 1)
    remarks = "".join(it.remark for it in words)
    return (_own_title(spec) or f"a {adjective} {noun} that {verb} {targets}") + remarks
