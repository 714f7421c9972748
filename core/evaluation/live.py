"""Error rates from labelled login attempts."""

from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel, Field

from core.evaluation.measuring import share
from core.evaluation.metrics import error_rates
from core.evaluation.reports.report import Figure, Interval
from core.units import Array, Mask

MIN_OF_EACH = 10
MIN_SPEAKERS = 10  # to resample; with fewer, the attempts themselves are resampled
MAX_BLOCKS = 200  # more speakers than this are resampled in blocks, which is as valid and quicker


class Figures(BaseModel):
    genuine: int
    impostor: int
    speakers: int = Field(description="Claimed identities; those erased since count as one.")
    eer: Figure | None
    eer_interval: Interval | None
    reason: str | None = Field(description="Why `eer` is null.")
    false_accept_rate: Figure | None = Field(description="Of the decisions as they were made.")
    false_reject_rate: Figure | None


@dataclass(frozen=True)
class Labelled:
    """Parallel arrays, one entry an attempt."""

    genuine: Mask
    claimed: Array  # a number for each speaker
    score: Array  # -inf if inconclusive
    accepted: Mask

    def figures(self, among: Mask) -> Figures:
        genuine, scores, accepted = self.genuine[among], self.score[among], self.accepted[among]
        speakers, claimed = np.unique(self.claimed[among], return_inverse=True)
        counts = int(genuine.sum()), int((~genuine).sum())
        eer = interval = reason = None
        if min(counts) < MIN_OF_EACH:
            reason = (
                f"Too few labelled attempts: {counts[0]} genuine and {counts[1]} impostor, where "
                f"an EER needs {MIN_OF_EACH} of each. Label more, or widen the filter."
            )
        else:
            units = claimed if len(speakers) >= MIN_SPEAKERS else np.arange(len(scores))
            resampling = error_rates.SpeakerResampling(units % MAX_BLOCKS, units % MAX_BLOCKS)
            eer = error_rates.equal_error_rate(scores[genuine], scores[~genuine])
            interval = resampling.eer_interval(scores, genuine, ~genuine)
        return Figures(
            genuine=counts[0],
            impostor=counts[1],
            speakers=len(speakers),
            eer=eer,
            eer_interval=interval,
            reason=reason,
            false_accept_rate=share(accepted, ~genuine),
            false_reject_rate=share(~accepted, genuine),
        )
