"""The names of the methods that a caller can choose."""

from dataclasses import dataclass
from typing import Literal, get_args

Enhancer = Literal["nnsc", "nnsc_basic", "ssub", "wiener", "mmse", "soft_ss", "hard_ss", "none"]
Scorer = Literal["fusion", "ivector", "gmm", "gmm_mel", "encoder"]

ENHANCERS: tuple[Enhancer, ...] = get_args(Enhancer)
SCORERS: tuple[Scorer, ...] = get_args(Scorer)
AUTO = "auto"


@dataclass(frozen=True)
class Method:
    enhancer: Enhancer = "nnsc"
    scorer: Scorer = "fusion"
    noise: str = AUTO

    @property
    def pair(self) -> str:
        return f"{self.enhancer}+{self.scorer}"
