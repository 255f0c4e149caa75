"""Text, figures and drawings that the faces share."""
