"""The small language of conditions, `over` and `{{templates}}`."""

from workbench.expressions.explanation import Verdict
from workbench.expressions.expression import Expression, parse
from workbench.expressions.operations import equal, truthy
from workbench.expressions.syntax import ExpressionError
from workbench.expressions.templates import parse_template, render

__all__ = ["Expression", "ExpressionError", "Verdict", "equal", "parse", "parse_template", "render", "truthy"]
