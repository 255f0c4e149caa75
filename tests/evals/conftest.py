from tests.support.desk import desk, drawn

__all__ = ["desk", "drawn"]
