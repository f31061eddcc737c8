"""The loads that the autoscaling scripts run on."""

from scaleenv import Scenario, load_scenario

from .common import data_file

APPLICATIONS = ("shop", "llm-serving", "scale-to-zero")
TRACES = (
    "nasa_jul95",
    "worldcup98",
    "servegen_m_large",
    "nyc_taxi",
    "Twitter_volume_AMZN",
    "elb_request_count_8c0756",
    "AzureLLMInferenceTrace_conv",
)


def scenario_of(case: str) -> Scenario:
    if case not in TRACES:
        return load_scenario(f"autoscale/{case}")
    trace = data_file(f"requests/{case}.csv")
    return load_scenario("autoscale/diurnal", {"services.0.load.trace": trace})
