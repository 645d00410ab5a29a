"""What a model is, in a phrase."""

from neurogen.model.spec import ModelSpec


def _own_title(spec: ModelSpec) -> str:
    return spec.layers[-1].title or spec.head.title(len(spec.inputs.columns))


def title(spec: ModelSpec) -> str:
    """With none of the user's words in it."""
    return _own_title(spec) or f"a {spec.shape} network"


def description(spec: ModelSpec) -> str:
    kinds = dict.fromkeys(layer.adjective for layer in spec.layers)
    adjective = "/".join(it for it in kinds if it not in ("", "linear")) or "linear"
    adjective += spec.frontend.adjective if spec.frontend else ""
    noun = "neuron" if spec.shape.partition("-")[2] == "1" else ""
    noun = noun or f"{spec.layers[0].noun} of shape {spec.shape}"
    verb = spec.head.verb or ("forecasts" if spec.forecasts else "predicts")
    targets = ", ".join(f'"{target}"' for target in spec.targets)
    remarks = "".join(layer.remark for layer in spec.layers)
    return _own_title(spec) or f"a {adjective} {noun} that {verb} {targets}{remarks}"
