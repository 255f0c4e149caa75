from collections import Counter
from typing import Literal

from pydantic import BaseModel

from workbench import tool


class Count(BaseModel):
    route: Literal["majority", "tie"]
    opinion: dict[str, str] | None = None


@tool
def debate_count_votes(opinions: list[dict[str, str]]) -> Count:
    """Finds the first opinion whose verdict more than half of the debaters share."""
    votes = Counter(opinion["verdict"] for opinion in opinions)
    for opinion in opinions:
        if votes[opinion["verdict"]] > len(opinions) / 2:
            return Count(route="majority", opinion=opinion)
    return Count(route="tie")
