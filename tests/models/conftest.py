import pytest
from models.zoo import VARIANTS, create_tiny_model


@pytest.fixture(params=VARIANTS)
def make_model(request, tiny_encoder):
    """A function that creates a tiny model, for each of `VARIANTS`."""
    name, options = VARIANTS[request.param]
    return lambda: create_tiny_model(name, tiny_encoder, **options)
