"""Prefect flows. They wrap the stages in `agreement_core.pipeline`, and add no logic."""

import os

# Prefect reports usage as soon as it is imported, so this comes first.
for _name, _value in {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
}.items():
    os.environ.setdefault(_name, _value)

# An empty address means no server to us, but breaks Prefect's events.
if not os.environ.get("PREFECT_API_URL", "").strip():
    os.environ.pop("PREFECT_API_URL", None)
