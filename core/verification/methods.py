"""The methods that a caller can choose."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from core import scoring
from core.enhancement import AUTO, ENHANCERS

__all__ = ["AUTO", "ENHANCERS", "FUSION", "SCORERS", "Enhancer", "Method", "Scorer"]

FUSION = "fusion"
SCORERS = (FUSION, *scoring.SCORERS)

if TYPE_CHECKING:
    type Enhancer = str
    type Scorer = str
else:  # forms and options then list the registered names, and refuse others
    Enhancer, Scorer = Literal[ENHANCERS], Literal[SCORERS]


@dataclass(frozen=True)
class Method:
    enhancer: Enhancer = ENHANCERS[0]
    scorer: Scorer = FUSION
    noise: str = AUTO

    @property
    def pair(self) -> str:
        return f"{self.enhancer}+{self.scorer}"
