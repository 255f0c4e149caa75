import csv
from pathlib import Path
from typing import Any

from workbench import tool

GLOSSARY = Path(__file__).parents[1] / "data" / "glossary" / "terms.csv"


@tool
def bureau_check_terms(answer: dict[str, Any]) -> str | None:
    """Objects to a term that departs from the glossary, or is called approved without being in it."""
    with GLOSSARY.open(encoding="utf-8") as file:
        glossary = {_key(row): row["translation"] for row in csv.DictReader(file)}
    faults = []
    for term in answer["terms"]:
        approved = glossary.get(_key(term))
        if approved is None and term["approved"]:
            faults.append(f"The glossary has no {term['language']} for {term['english']!r}, so it is not approved.")
        elif approved not in (None, term["translation"]):
            faults.append(f"The approved {term['language']} for {term['english']!r} is {approved!r}.")
    return "\n".join(faults) or None


def _key(term: dict[str, str]) -> tuple[str, str]:
    return term["english"].casefold(), term["language"].casefold()
