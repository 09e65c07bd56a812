"""The bounds on the search and the sampler. They count work, never seconds, so a seed gives one graph anywhere."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Effort:
    """Less effort is quicker. It may miss the best graph, and gives noisier probabilities."""

    scale: float = 1.0
    """Multiplies the bounds that the methods below give."""
    chains: int = 8
    draws: int = 60
    """Graphs kept from each chain."""
    pilots: int = 4
    """Short runs that burn the chains in. The graphs that they visit add to the families and the pairs to redraw."""
    pilot_draws: int = 10
    """Graphs drawn by each chain in one pilot run."""
    redraws: int = 500
    """Gibbs steps between two kept graphs, rounded down to whole sweeps."""
    least_sweeps: int = 2
    """The sweeps between two kept graphs on a wide table, as far as `sweeps` can afford them."""
    order_burn_in: int = 60
    """Graphs that the single chain of `order_mcmc.sample_dags` discards."""
    order_draws: int = 480
    """Graphs that it keeps."""

    def stored_families(self, variables: int) -> int:
        """The families that one search may score and keep. The sampler may add as many again."""
        return int(self.scale * min(max(15_000 * variables, 1_500_000), 6_000_000))

    def explored_per_round(self, variables: int) -> int:
        """The families whose neighbours are scored in one round. Each costs more as the table gets wider."""
        return int(self.scale * max(60_000 // variables, 6 * variables))

    def explored_per_pilot(self, variables: int) -> int:
        """The same, after one of the sampler's pilot runs."""
        return int(self.scale * max(120_000 // variables, 4 * variables))

    def lookups(self, variables: int) -> int:
        """The families and positions that one search over orders may look at."""
        return int(self.scale * 6_000_000 * max(variables, 100))

    def shuffled_variables(self) -> int:
        """The variables around which a round shuffles, besides those on which the walkers differ."""
        return int(self.scale * 50)

    def sampled_families(self) -> int:
        """The families of one variable among which the chains choose."""
        return int(self.scale * 400)

    def sweeps(self, steps: int, families: float) -> int:
        """Between two kept graphs, if a sweep has this many steps and a variable this many families."""
        affordable = int(self.scale * 400_000 / (steps * families))
        return max(1, min(self.least_sweeps, affordable), self.redraws // steps)

    def redrawn_pairs(self, variables: int) -> int:
        """The pairs that every sweep redraws."""
        return int(max(self.scale, 1) * max(8 * variables, 500))


EFFORTS = {
    "low": Effort(scale=0.25, draws=30, pilots=2, pilot_draws=5, redraws=250, least_sweeps=1, order_draws=240),
    "normal": Effort(),
    "high": Effort(scale=4.0, pilots=8, redraws=2000, least_sweeps=6),
}
"""By the value of --effort."""
DEFAULT_EFFORT = EFFORTS["normal"]
