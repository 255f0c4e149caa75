import inspect

import pytest

from workbench.definitions.builtins import BUILTINS
from workbench.tools.builtin.calling import load_function


@pytest.mark.parametrize("builtin", BUILTINS.values(), ids=BUILTINS)
def test_every_function_that_a_record_names_can_be_loaded(builtin):
    for reference in filter(None, [builtin.function, builtin.preflight, builtin.fit_arguments]):
        assert inspect.isfunction(load_function(reference))
