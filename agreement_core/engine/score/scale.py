"""The name under which `pipeline/compute.py` reaches a question's scale."""

from agreement_core.model.scales import Settings, scale_for


class Scale:
    def __init__(self, question: str, settings: Settings, seen: list[str]) -> None:
        scale = scale_for(question, settings, seen)
        self.kind, self.continuous, self.classes = scale.name, scale.continuous, scale.classes
