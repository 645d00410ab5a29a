"""Classes that are taught on the device from a few samples, some of them wrong. All simulated."""

import json
from functools import cache

import numpy as np
import pytest
import simulate
from samples import classes, dataset, save
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

import neurogen
from neurogen import Model, Options
from neurogen.errors import InputError
from neurogen.ir.interpreter import Interpreter
from neurogen.model.reference import Samples, recalibrated, replay
from neurogen.model.state import identity, starting_from
from neurogen.training.pipeline import train

CENTRES = np.array([[0, 0, 0], [4, 0, 1], [0, 4, 2], [4, 4, -3]], float)
MIXING = 0.3 * np.array([[1, 0.8, 0], [0, 0.6, 0.3], [0, 0, 1]])


def draw(labels, seed=0, centres=CENTRES):
    labels = np.asarray(labels)
    noise = np.random.default_rng(seed).normal(size=(len(labels), 3))
    return centres[labels] + noise @ MIXING, labels


def each(rows, count=3):
    """One class after another."""
    return np.repeat(np.arange(count), rows)


@cache
def trained(learn, **options):
    data = dataset(*draw(np.arange(300) % 3), "abc")
    return train(data, Options(learn=learn, **options)).spec


@cache
def untrained(learn, **options):
    options = Options(learn=learn, range={"": (-6, 10)}, **options)
    return neurogen.new(["x0", "x1", "x2"], list("abc"), (), options).spec


LEARNERS = {
    "means": lambda: trained("means"),
    "trained prototypes": lambda: trained("prototype"),
    "new prototypes": lambda: untrained("prototype"),
    "competitive": lambda: untrained("competitive"),
}
every_learner = pytest.mark.parametrize("spec", LEARNERS, indirect=True)


@pytest.fixture
def spec(request):
    return LEARNERS[request.param]()


class Device:
    """The integer reference, which `verify` holds equal to the C."""

    def __init__(self, spec, recalibrate=False):
        self.spec = spec
        self.state = recalibrated(spec) if recalibrate else Interpreter(spec.program.state)

    def teach(self, rows, labels):
        replay(self.spec, Samples.of(self.spec, self.codes(rows), np.c_[labels] * 1.0), self.state)
        return self

    def codes(self, rows):
        return self.spec.inputs.encode(np.asarray(rows, float))[0]

    def answers(self, rows):
        classify = self.spec.program.functions["learner_classify"]
        return self.state.call(classify, self.codes(rows))[:, 0]

    def accuracy(self, rows, labels):
        return 100 * np.mean(self.answers(rows) == labels)

    def pulled(self):
        return starting_from(self.spec, self.state.memory)


@every_learner
def test_a_class_that_has_moved_is_followed(spec):
    device = Device(spec).teach(*draw(np.arange(2000) % 3))
    moved = np.r_[[[7, -1, 3]], CENTRES[1:]]
    assert device.accuracy(*draw([0] * 50, 1, moved)) < 10
    device.teach(*draw([0] * 100, 2, moved))
    assert device.accuracy(*draw(each(100), 3, moved)) > 98


@every_learner
@pytest.mark.parametrize("place", range(5))
@pytest.mark.parametrize("wrong", [CENTRES[0], [900, 0, -900]], ids=["label", "input"])
def test_one_wrong_sample_in_five_does_not_move_a_mean(spec, place, wrong):
    rows, labels = draw(each(5))
    clean = Device(spec, recalibrate=True).teach(rows, labels).pulled().layers[-1]
    rows[10 + place] = wrong
    device = Device(spec, recalibrate=True).teach(rows, labels)
    assert device.accuracy(*draw(each(100), 1)) > 98
    # With no training rows, it has yet to learn how small a class is beside the inputs' ranges.
    if any(spec.layers[-1].counts) or place > 1 or max(wrong) > 100:
        means = np.array(device.pulled().layers[-1].means)
        apart = np.linalg.norm(np.subtract(clean.means[2], clean.means[0]))
        assert np.linalg.norm(means[2] - clean.means[2]) < 0.1 * apart  # Averaging gives 0.2.


def test_a_wild_sample_that_is_the_very_first_is_replaced():
    rows, labels = draw(each(5))
    rows[0] = 900
    assert Device(untrained("prototype")).teach(rows, labels).accuracy(*draw(each(100), 1)) > 98


@every_learner
@pytest.mark.parametrize("before", [0, 5, 60])
def test_three_wrong_labels_in_a_row_lose_nothing(spec, before):
    device = Device(spec)
    if before or not any(spec.layers[-1].counts):
        device.teach(*draw(each(before or 5)))
    assert device.teach(draw([0] * 3)[0], [1] * 3).accuracy(*draw(each(100), 1)) > 98


@every_learner
@pytest.mark.parametrize("samples", [1, 5])
def test_after_recalibrating_a_few_samples_outweigh_all_before(spec, samples):
    device, swapped = Device(spec).teach(*draw(np.arange(150) % 3)), CENTRES[[1, 2, 0]]
    device = Device(device.pulled(), recalibrate=True)
    assert device.accuracy(*draw(each(100), 1)) > 98
    device.teach(*draw(each(samples), 2, swapped))
    assert device.accuracy(*draw(each(100), 1, swapped)) > 98


@every_learner
def test_what_is_far_from_every_mean_is_unsure_until_it_is_taught(spec):
    device, far = Device(spec.with_unsure(60), recalibrate=True), CENTRES - 7 * np.eye(3)[2]
    device.teach(*draw(each(20)))
    assert device.accuracy(*draw(each(100), 1)) > 94
    assert (device.answers(draw(each(10), 1, far)[0]) == -1).all()
    device = Device(device.pulled(), recalibrate=True).teach(*draw(each(5), 2, far))
    assert device.accuracy(*draw(each(100), 3, far)) > 94


def test_wrong_labels_do_not_make_a_trained_class_unfamiliar():
    device = Device(trained("means", unsure=60)).teach(draw([0] * 3)[0], [1] * 3)
    assert device.accuracy(*draw(each(100), 1)) > 94


def test_a_second_example_of_a_class_joins_many_samples_of_the_first():
    device = Device(untrained("prototype")).teach([[0, 0, 0]] * 40, [0] * 40)
    means = device.teach([[6, 0, 0]] * 40, [0] * 40).pulled().layers[-1].means
    first, second = device.codes([[0, 0, 0], [6, 0, 0]])[:, 0]
    assert (means[0][0] / 2**16 - first) / (second - first) == pytest.approx(0.5, abs=0.05)


def test_a_glitch_does_not_keep_a_competitive_point():
    rows, labels = draw(np.arange(90) % 3, centres=2 * CENTRES - 2)
    device = Device(untrained("competitive")).teach(np.r_[[[900] * 3], rows], [np.nan] * 91)
    assert len({*zip(device.answers(rows), labels, strict=True)}) == 3
    assert len({*device.answers(rows)}) == 3


def test_a_named_rate_keeps_the_textbook_rule():
    spec = untrained("competitive", rate=0.02)
    assert not spec.can_recalibrate
    device = Device(spec).teach([[0, 0, 0]] * 20 + [[10, 0, 0]], [0] * 21)
    start, end = device.codes([[0, 0, 0], [10, 0, 0]])[:, 0]
    moved = device.pulled().layers[-1].means[0][0] / 2**16 - start
    assert moved == pytest.approx(0.02 * (end - start), abs=1)


def test_the_means_are_a_linear_discriminant():
    rows, labels = draw(np.arange(3000) % 3, centres=CENTRES / 8)
    spec = train(dataset(rows, labels, "abc"), Options(learn="means")).spec
    device = Device(spec.replace(layers=[spec.layers[0].replace(trust=1)]))
    assert device.accuracy(rows, LinearDiscriminantAnalysis().fit(rows, labels).predict(rows)) > 98
    assert device.accuracy(rows, labels) < 93


def test_the_network_keeps_answering_where_means_are_poor():
    rows = np.random.default_rng(0).uniform(-1, 1, (1000, 2))
    labels = (rows.prod(axis=1) > 0) * 1
    data = dataset(rows, labels, "ab")
    frozen, device = (train(data, Options(hidden=[8], learn=it)).spec for it in (None, "means"))
    device, order = Device(device), np.argsort(labels)
    assert device.accuracy(rows, labels) > frozen.evaluation.frozen[0].fixed_point - 1
    before = device.answers(rows)
    assert (device.teach(rows[order], labels[order]).answers(rows) == before).all()


@pytest.mark.parametrize("recalibrate", [True, False])
def test_a_band_that_is_put_on_again(recalibrate, band):
    model, folder = band
    teach, rest = (model.read(folder / it, targets=True) for it in ("band_again", "band_later"))
    assert model.run(rest).scores["class"]["accuracy"] < 50
    learner = recalibrated(model.spec) if recalibrate else Interpreter(model.spec.program.state)
    replay(
        model.spec, Samples.of(model.spec, model.spec.codes(teach.inputs), teach.targets), learner
    )
    taught = Model(starting_from(model.spec, learner.memory))
    assert taught.run(rest).scores["class"]["accuracy"] > 90


@pytest.fixture(scope="module")
def band(tmp_path_factory):
    folder = tmp_path_factory.mktemp("band")
    random = np.random.default_rng(1)
    for name, turn, windows in (("band", 0, 30), ("band_again", 1, 5), ("band_later", 1, 20)):
        (folder / name).mkdir()
        for grip in simulate.GRIPS:
            table = simulate.band(grip, random, windows, turn)
            table.to_csv(folder / name / f"{grip}.csv", index=False)
    options = Options(window=100, learn="auto", boards=["uno"])
    return neurogen.train(folder / "band", neurogen.Selection(), options).model, folder


def test_the_band_takes_logarithms_and_its_c_is_exact(band, host, avr):
    model = band[0]
    assert any(zero is not None for zero in model.spec.layers[-1].projection.features.zeros)
    assert model.verify(on=["host", "avr"]).passed


@pytest.mark.parametrize("learn", ["prototype", "competitive"])
def test_screened_prototypes_are_exact_in_c(learn, host):
    assert Model(untrained(learn).with_unsure(50)).verify(on=["host"]).passed


@pytest.mark.parametrize("options", ["--hidden 8", "--hidden 0 --learn prototype"])
def test_added_classes_sort_among_the_others_and_wait_to_be_taught(options, cli, host):
    save(dataset(*draw(np.arange(300) % 3), ["1", "2", "10"]), "log.csv")
    arguments = f"train log.csv --target y0 --task classify --add-labels 3,0 {options} -o m.json"
    assert json.loads(cli(*arguments.split(), "--json").out)["evaluation"]
    model = Model.load("m.json")
    assert model.spec.labels == ["0", "1", "2", "3", "10"]
    assert [row[i] > 0 for i, row in enumerate(model.spec.evaluation.confusion)] == [0, 1, 1, 0, 1]

    device, anywhere = Device(model.spec), np.random.default_rng(0).uniform(-99, 99, (999, 3))
    rows, labels = draw(each(100, 4), 1)
    labels = np.array([1, 2, 4, 3])[labels]
    assert {*device.answers(np.r_[anywhere, rows])} == {1, 2, 4}
    assert device.teach(draw([3] * 5)[0], [3] * 5).accuracy(rows, labels) > 98
    assert 0 not in device.answers(anywhere)
    assert identity(pulled := device.pulled()) == identity(model.spec)
    assert np.mean(Model(pulled).predict(rows[labels == 3]) == "3") > 0.98


@pytest.mark.parametrize("inputs", [4, 200], ids=["of inputs too", "of hidden neurons"])
def test_an_import_takes_added_classes(inputs, host):
    from sklearn.neural_network import MLPClassifier

    data = classes(inputs, count=4, rows=400)
    rows, labels = data.inputs, data.targets[:, 0].astype(int)
    old, new = labels < 3, rows[labels == 3]
    network = MLPClassifier((16,), solver="lbfgs", random_state=0).fit(rows[old], labels[old])
    model = neurogen.from_sklearn(network, rows[old], add_labels=[3])
    assert (model.predict(rows[old]) == network.predict(rows[old]).astype(str)).all()
    assert Device(model.spec).teach(new[:5], [3] * 5).accuracy(rows, labels) > 95
    assert model.verify(on=["host"]).passed


def test_a_binary_import_takes_a_third_class():
    rows, labels = draw(each(100))
    source = LogisticRegression().fit(rows[:200], labels[:200])
    spec = neurogen.from_sklearn(source, rows[:200], add_labels="2").spec
    assert Device(spec).teach(rows[-5:], labels[-5:]).accuracy(rows, labels) > 98


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--add-labels a", "is a class already"),
        ("--add-labels d --learn nlms", "taught as the mean"),
        ("--add-labels d --rule perceptron", "taught as the mean"),
        ("--add-labels d --target x0 --inputs x1", "for classifiers"),
        ("--learn means --rate 0.1", "takes no --rate"),
        ("--learn means --rule perceptron", "ends in a softmax"),
    ],
)
def test_what_cannot_be_is_refused(options, says, cli):
    save(dataset(*draw(each(20)), "abc"), "log.csv")
    target = ["--target", "y0"] * ("--target" not in options)
    assert says in cli("train", "log.csv", *target, *options.split(), "-o", "m.json").err


@pytest.mark.parametrize(
    ("inputs", "options", "says"),
    [
        (4, "", "means, since it needs few samples"),
        (4, "--reference-every 20", "nlms, since it follows drift"),
        (50, "--reference-every 20", "means, since nlms would not fit"),
        (4, "--rate 0.1", "nlms, since the other options"),
        (4, "--rule prototype", "prototype, since the other options"),
    ],
)
def test_auto_says_what_it_chose_and_why(inputs, options, says, cli):
    save(classes(inputs, rows=60), "log.csv")
    arguments = f"train log.csv --target y0 --hidden 0 --learn auto {options} -o m.json"
    assert f"--learn auto chose {says}" in cli(*arguments.split()).err


@pytest.mark.parametrize("rule", ["means", "prototype"])
def test_the_summary_gives_the_wait_and_the_cost_of_a_rule_with_no_rate(rule, cli):
    save(classes(4, rows=200), "log.csv")
    said = cli(*f"train log.csv --target y0 --hidden 0 --learn {rule} -o m.json".split()).err
    trial = Model.load("m.json").spec.rule.trial
    assert 3 < trial.recovers_in <= 200  # It shrugs off the first few.
    assert abs(trial.cost) < 3
    assert f"recovers from a change in {trial.recovers_in} references" in said


def test_means_need_a_trained_network():
    with pytest.raises(InputError, match="--learn prototype"):
        untrained("means")
