import pytest
from checkout import CHECKOUT
from mutants.catalogue import MUTANTS


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.what)
def test_each_mutant_still_fits_the_code_and_is_valid(mutant):
    """One that did not compile would be caught for no merit of the tests."""
    text = mutant.applied(CHECKOUT)
    assert not mutant.path.endswith(".py") or compile(text, mutant.path, "exec")
