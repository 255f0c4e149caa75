"""The seams of the design that import-linter cannot see."""

import collections.abc
import graphlib
import inspect
import typing

import grimp
import pytest
from pydantic import TypeAdapter

from workbench import Workbench
from workbench.api.client import Client, LocalClient
from workbench.records.state import RunState


def methods_of(protocol):
    return {name: member for name, member in vars(protocol).items() if name[0] != "_" and inspect.isfunction(member)}


def test_no_modules_import_each_other():
    """Imports inside functions and under TYPE_CHECKING count too."""
    graph = grimp.build_graph("workbench", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


@pytest.mark.parametrize("name", methods_of(Client) | methods_of(LocalClient))
def test_workbench_takes_the_arguments_that_the_client_promises(name):
    def shape(method):
        return [(each.name, each.kind, each.default) for each in inspect.signature(method).parameters.values()]

    assert shape(getattr(Workbench, name)) == shape(getattr(LocalClient, name))


@pytest.mark.parametrize("name", methods_of(Client))
def test_what_a_client_takes_and_gives_can_be_written_as_json(name):
    hints = typing.get_type_hints(getattr(Client, name))
    hints.pop("on_event", None)  # a client calls this itself, with what `watch` gives
    hints.pop("output_type", None)  # and converts the output itself
    for hint in hints.values():
        if typing.get_origin(hint) is collections.abc.AsyncGenerator:
            hint = typing.get_args(hint)[0]
        if hint is not RunState:  # a client folds this itself, from the events
            assert isinstance(TypeAdapter(hint).json_schema(mode="serialization"), dict)
