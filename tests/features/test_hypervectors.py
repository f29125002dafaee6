"""The oracle is Python's own integers, which share nothing with the packed arrays."""

import numpy as np
from affordex.features.hypervectors import BITS, bind, bundle, count_ones, distance, encode, majority, packed_projection
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

seeded = settings(derandomize=True, deadline=None, max_examples=60)


@st.composite
def groups(draw, count=2):
    """Some groups of hypervectors of one width, which need not fill a machine word."""
    width = draw(st.sampled_from([1, 3, 8, 65, 128]))
    return [draw(arrays(np.uint8, (draw(st.integers(1, 6)), width))) for _ in range(count)]


def number(hypervector):
    return int.from_bytes(hypervector.tobytes())


@seeded
@given(groups())
def test_bind_is_xor_and_undoes_itself(drawn):
    many, key = drawn[0], drawn[1][0]
    assert [number(row) for row in bind(many, key)] == [number(row) ^ number(key) for row in many]
    assert (bind(bind(many, key), key) == many).all()


@seeded
@given(groups())
def test_distance_is_the_share_of_differing_bits(drawn):
    a, b = drawn
    expected = [[(number(x) ^ number(y)).bit_count() / (8 * len(x)) for y in b] for x in a]
    np.testing.assert_allclose(distance(a, b), expected, rtol=1e-6)
    np.testing.assert_allclose(distance(a[::-1], b), expected[::-1], rtol=1e-6)


@seeded
@given(groups(3))
def test_a_query_may_be_bound_to_either_side(drawn):
    boxes, exemplars, query = drawn[0], drawn[1], drawn[2][0]
    assert (distance(bind(boxes, query), exemplars) == distance(boxes, bind(exemplars, query))).all()


@seeded
@given(groups(1), st.randoms())
def test_bundle_is_the_strict_majority_in_any_order(drawn, random):
    rows = [number(row) for row in drawn[0]]
    bits = range(8 * drawn[0].shape[1])
    expected = sum(1 << bit for bit in bits if 2 * sum(row >> bit & 1 for row in rows) > len(rows))
    assert number(bundle(drawn[0][random.sample(range(len(rows)), len(rows))])) == expected


@seeded
@given(groups())
def test_counters_grow_and_shrink_a_bundle(drawn):
    first, second = drawn
    both = count_ones(first) + count_ones(second)
    assert (majority(both, len(first) + len(second)) == bundle(np.vstack(drawn))).all()
    assert (majority(both - count_ones(second), len(first)) == bundle(first)).all()


def test_counters_do_not_overflow_a_byte():
    assert (bundle(np.full((600, 2), 0b10100101, np.uint8)) == 0b10100101).all()


def test_no_hypervectors_have_no_distances():
    assert distance(np.zeros((0, 8), np.uint8), np.zeros((3, 8), np.uint8)).shape == (0, 3)


def test_encoding_is_the_sign_of_the_stored_projection():
    vectors = np.random.default_rng(0).integers(-9, 9, (4, 16)).astype(np.float32)
    signs = np.unpackbits(np.frombuffer(packed_projection(16), np.uint8)).reshape(16, BITS).astype(int) * 2 - 1
    assert (np.unpackbits(encode(vectors), axis=1) == (vectors.astype(int) @ signs > 0)).all()
    assert (encode(vectors, 1024) == encode(vectors)[:, :128]).all()


def test_distance_estimates_the_angle():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(12, 512)) + np.linspace(-3, 3, 12)[:, None] * random.normal(size=512)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    bits = encode(vectors.astype(np.float32))
    np.testing.assert_allclose(distance(bits, bits), np.arccos((vectors @ vectors.T).clip(-1, 1)) / np.pi, atol=0.03)
