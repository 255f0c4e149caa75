"""Learning from recorded runs: differences, re-routing, statistics and exams."""
