"""Whether weave's edges are right as often as they claim, in the runs of the accuracy and Sachs tables."""

from causalweave.bench.calibration import BAND_FLOORS, adjacency_claims, calibration, direction_claims
from causalweave.bench.metrics import arrows
from causalweave.graph.graph import Edge
from sections import accuracy, sachs
from sections.cases import findings
from sections.entrants import WEAVE
from sections.markdown import table


def blocks(setting):
    groups = {f"{size[0].size} rows": size for size in zip(*accuracy.cases(setting), strict=True)}
    groups["Sachs"] = sachs.cases(setting)[:1]
    kinds = {
        "`probability`": (adjacency_claims, ["edges", "doubtful"]),
        "`direction`": (direction_claims, ["edges"]),
    }
    rows = [
        [kind, name, *_bands(setting, cases, *how)] for kind, how in kinds.items() for name, cases in groups.items()
    ]
    header = [f"from {floor:g}" if floor else "below" for floor in BAND_FLOORS]
    return {"calibration": table(["claim", "table", *header], rows)}


def _bands(setting, cases, claims, lists):
    bands = calibration(
        claim
        for case in cases
        for found in findings(setting, case, WEAVE)
        for claim in claims([Edge(*edge) for name in lists for edge in found[name]], arrows(case.true))
    )
    cells = {band.floor: f"{band.claimed:.2f} / {band.observed:.2f} ({band.count:,})" for band in bands}
    return [cells.get(floor, "") for floor in BAND_FLOORS]
