"""Ten million updates in the compiled C, of drifting, constant, silent and full-scale input."""

from dataclasses import replace

import numpy as np
import pytest
from samples import classes, library, quantities

from neurogen import Options
from neurogen.model.reference import Samples, frozen
from neurogen.training.pipeline import train

ROWS, STAGE = 500, 2_000_000
DRIVER = """
#include "model.h"
#include "test-port.h"
PORT_MAIN {
    static model_learner_t learner;
    static struct {
        model_input_t in[MODEL_INPUTS];
        model_output_t target[MODEL_OUTPUTS];
    } rows[500];
    model_output_t out[MODEL_OUTPUTS];
    uint32_t count;
    PORT_OPEN();
    model_learner_init(&learner);
    for (;;) { /* Learn these rows over and over. Then show the answers to them, and the weights. */
        receive(&count, sizeof count);
        receive(rows, sizeof rows);
        for (uint32_t i = 0; i < count; i++) {
            model_learner_update(&learner, rows[i % 500].in, rows[i % 500].target, out);
        }
        for (int i = 0; i < 500; i++) {
            model_learner_predict(&learner, rows[i].in, out);
            reply(out, sizeof out);
        }
        reply(&learner, 4 * MODEL_INPUTS);
    }
}
"""


@pytest.mark.parametrize(
    "options",
    [{"learn": "lms"}, {"learn": "nlms"}, {"learn": "nlms", "labels": True}, {"learn": "rls"}],
    ids=str,
)
def test_no_wrap_no_creep_and_it_recovers(options, host, tmp_path):
    data = classes(3, rows=ROWS) if options.get("labels") else quantities(3, rows=ROWS)
    spec = train(data, Options(learn=options["learn"])).spec
    samples = Samples.of(spec, spec.encode(data.inputs)[0], data.targets)
    x, y = samples.inputs, spec.head.target_codes(samples.targets)
    corners = np.random.default_rng(0).choice([-32768, 32767], (ROWS, x.shape[1] + y.shape[1]))
    constant, silent = np.c_[x, y][[0] * ROWS], np.c_[0 * x, y[[0] * ROWS]]
    drifting = [(STAGE // 20, np.c_[x + 200 * i, y]) for i in range(1, 21)]
    stages = [
        *drifting,
        *((count, rows) for rows in (constant, silent) for count in (STAGE // 2, STAGE)),
        (STAGE, corners),
        (STAGE // 4, np.c_[x, y]),
    ]
    assert sum(count for count, _ in stages) > 10**7
    requests = b"".join(
        count.to_bytes(4, "little") + rows.astype("<i2").tobytes() for count, rows in stages
    )
    tools = replace(
        host, flags=["-O2", "-fsanitize=signed-integer-overflow,shift", "-fno-sanitize-recover"]
    )
    layout = [("out", "<i2", y.shape), ("weights", "<i4", x.shape[1])]
    *_, drifted, held, held_long, quiet, quiet_long, _, recovered = np.frombuffer(
        tools.run(library(spec, tmp_path), DRIVER, requests), layout
    )

    def error(out):
        return (
            np.mean(out.argmax(1) != y.argmax(1))
            if spec.labels
            else np.mean((out - y) ** 2.0) ** 0.5
        )

    at_first = (
        np.mean(frozen(spec, x) != samples.targets) + 0.005
        if spec.labels
        else error(frozen(spec, x))
    )
    assert max(error(drifted["out"]), error(recovered["out"])) < 1.5 * at_first
    assert held_long["weights"].tolist() == held["weights"].tolist()
    assert quiet_long["weights"].tolist() == quiet["weights"].tolist()
