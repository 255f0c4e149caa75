"""The providers that answer a model call."""
