"""The LLM-CD paper's experiment with the default local model."""

from sections.cases import TARGETS
from sections.llm_cd import ratios
from sections.setting import LOCAL, require


def blocks(setting):
    require("local", "torch", "transformers")
    return {"llm-cd-live": ratios(setting, dict.fromkeys(setting.sized(TARGETS, ["asia"]), LOCAL))}
