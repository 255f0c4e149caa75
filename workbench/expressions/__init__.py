"""The small language of conditions, `over` and `{{templates}}`."""

from workbench.expressions.explanation import Verdict
from workbench.expressions.expression import Expression, parse, parse_template, render
from workbench.expressions.operations import equal, truthy
from workbench.expressions.syntax import ExpressionError

__all__ = ["Expression", "ExpressionError", "Verdict", "equal", "parse", "parse_template", "render", "truthy"]
