# The public interface. `__init__.py` reads this file, and imports each name on first use.

from .compare_facade import Comparison as Comparison
from .compare_facade import compare as compare
from .effect_facade import Effect as Effect
from .effect_facade import effect as effect
from .errors import CausalweaveError as CausalweaveError
from .errors import ExpertError as ExpertError
from .errors import InputError as InputError
from .expert.simulated import SimulatedExpert as SimulatedExpert
from .expert.tuning.training import Tuning as Tuning
from .expert.tuning.training import finetune as finetune
from .graph.graph import Edge as Edge
from .graph.graph import Graph as Graph
from .graph.knowledge import Knowledge as Knowledge
from .methods.discovery import discover as discover
from .queries.check import Check as Check
from .queries.check import check as check
from .result.result import Result as Result
from .review.questionnaire import Questions as Questions
from .review.questionnaire import questions as questions
from .review.sheet import write_review_sheet as write_review_sheet
from .review.suggested_order import write_suggested_order as write_suggested_order
from .review.variables_sheet import write_variables as write_variables
from .review.verdicts import Review as Review
from .review.verdicts import read_review as read_review
from .study.study import Study as Study
from .what_if_facade import WhatIf as WhatIf
from .what_if_facade import what_if as what_if

__version__: str
