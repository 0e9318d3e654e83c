"""The tuned file, and the regions that cannot be in one."""

from dataclasses import replace

import pytest

from mkb import MkbError
from mkb.graphs.feeds import Given
from mkb.pipeline.user_model import load_model
from tests.engines.mnn.regions.models import (
    HOST,
    Model,
    encoder,
    floats,
    in_parts,
    normalised_convolution,
    quantized_product,
)


def shared_weights():
    """Its table is read in a region, and by MNN's operators outside."""
    lines = ["first = MatMul x table", "bent = Tanh first", "y = MatMul bent table"]
    return Model(lines, {"x": floats(2, 200)}, {"table": floats(200, 200)})


@pytest.mark.parametrize(
    ("make", "regions"),
    [
        (encoder, lambda model: [model.region(0, 3)]),
        (lambda: encoder("y = MatMul bent w2"), in_parts),
        (normalised_convolution, lambda model: [model.region(0, 1)]),
        (quantized_product, lambda model: [model.region(0, 4)]),
        (shared_weights, lambda model: [model.region(0, 0)]),
    ],
    ids=["whole", "in parts", "folded", "quantized", "shared"],
)
def test_weights_are_stored_once(make, regions):
    model = make()

    assert len(model.tuned(*regions(model))) < 1.05 * len(model.stock())


def test_a_tuned_model_is_not_taken_for_a_stock_one(tmp_path):
    model = encoder()
    (tmp_path / "model.mnn").write_bytes(model.tuned(model.region(0, 3)))

    with pytest.raises(MkbError, match="give the model that it was made from"):
        load_model(tmp_path / "model.mnn", Given(), HOST)


def test_what_is_not_a_part_of_the_model_is_refused():
    model = Model(["a = Relu x", "b = Tanh a", "c = Add a b", "y = Add c x"], {"x": floats(3)}, {})
    first, last = model.region(0, 0), model.region(3, 3)
    around = replace(first, inputs=(model.tensor("x"), model.tensor("b")), outputs=tuple(map(model.tensor, "ac")))
    wrong = {
        "no input or result 'z'": [replace(first, in_model={"x": "z"})],
        "'a' is not the result of a node of its own": [first, first],
        "depend on 'x' other than through its inputs": [replace(last, inputs=last.inputs[:1])],
        "leaves a region and comes back": [around],
    }

    for message, regions in wrong.items():
        with pytest.raises(MkbError, match=message):
            model.tuned(*regions)
