import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from asc.features.front_end import BUILT_IN
from asc.plugins import find_kind

# test_pretrained.py checks the same with tiny encoders, and embeddings take no audio.
KINDS = [kind for kind in BUILT_IN if kind not in ("pretrained", "embeddings")]
FRONT_ENDS = {kind: find_kind(kind, BUILT_IN, "asc.front_ends")() for kind in KINDS}


@pytest.mark.parametrize("kind", KINDS)
@given(samples=st.integers(1, 40_000))
def test_a_clip_in_a_batch_gets_the_slices_that_it_gets_alone(kind, samples):
    front_end = FRONT_ENDS[kind]
    clips = torch.randn(3, samples, generator=torch.Generator().manual_seed(samples)) * torch.tensor([[1], [0], [0.1]])
    torch.testing.assert_close(front_end(clips), torch.stack(list(map(front_end, clips))), atol=2e-3, rtol=1e-3)
