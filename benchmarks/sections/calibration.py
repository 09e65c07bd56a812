"""Whether weave's edges are right as often as they claim, in the runs of the accuracy tables."""

from causalweave.bench.calibration import BAND_FLOORS, adjacency_claims, calibration, direction_claims
from causalweave.bench.metrics import arrows
from causalweave.graph.graph import Edge
from sections import accuracy
from sections.cases import findings
from sections.entrants import WEAVE
from sections.markdown import table
from sections.scoring import rated

BAND_TITLES = [f"from {floor:g}" if floor else "below" for floor in BAND_FLOORS]


def blocks(setting):
    cases = [case for sizes in accuracy.cases(setting) for case in sizes]
    kinds = {"`probability`": link_claims, "`direction`": _direction_claims}
    rows = [[kind, *band_cells(setting, cases, WEAVE, claims)] for kind, claims in kinds.items()]
    return {"calibration": table(["claim", *BAND_TITLES], rows)}


def link_claims(found, true):
    return adjacency_claims(rated(found), arrows(true))


def _direction_claims(found, true):
    return direction_claims([Edge(*edge) for edge in found["edges"]], arrows(true))


def band_cells(setting, cases, entrant, claims):
    bands = calibration(
        claim for case in cases for found in findings(setting, case, entrant) for claim in claims(found, case.true)
    )
    cells = {band.floor: f"{band.observed:.0%} of {band.count:,}" for band in bands}
    return [cells.get(floor, "") for floor in BAND_FLOORS]
