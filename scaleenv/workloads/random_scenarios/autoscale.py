"""Random services and loads."""

import math
from typing import Any

import numpy as np

from ...jit import Floats
from ...scenario.autoscale import AutoscaleScenario, Service
from ...scenario.load import PatternLoad
from ...scenario.units import DAY, HOUR, MINUTE
from ..patterns import generate
from .draws import Draws


def random_services(draw: Draws, count: int, related: bool = False) -> AutoscaleScenario:
    """`related` services are one application, in which each but the first has a caller."""
    interval = draw.weighted({10: 0.05, 15: 0.3, 30: 0.55, 60: 0.1})
    keys: dict[str, Any] = {"interval": interval, "episode": interval * draw.between(300, 720)}
    keys["guard"] = {
        "kind": draw.weighted({"none": 0.8, "window": 0.1, "cooldown": 0.05, "ramp": 0.05})
    }
    if draw.chance(0.25):
        keys["metrics"] = {"lag": draw.one_of(0, 15, 30, 60), "noise": draw.between(0, 0.1)}
        keys["metrics"]["missing"] = draw.one_of(0, 0.05)
    services = [_service(draw, f"s{number}") for number in range(count)]
    if related:
        _relate(draw, services)
    return AutoscaleScenario.model_validate(keys | {"services": services})


def sampled_load(times: Floats, rng: np.random.Generator) -> Floats:
    """A load as a coarse export gives it: a level for each sample, and jitter inside."""
    draw, step = Draws(rng), float(times[1] - times[0])
    period = max(MINUTE * draw.one_of(1, 1, 1, 2, 5, 5, 10, 30), step)
    sample = ((times - times[0] + draw.between(0, period)) // period).astype(int)
    pattern = PatternLoad(**_pattern(draw) | {"mean_rps": 1, "noise": 0})
    levels = generate(pattern, times[0] + period * np.arange(sample[-1] + 1), period, rng)
    scatter = draw.scale(0.02, 0.9)
    jitter = min(scatter * draw.between(0.3, 1.2), 0.6)
    levels *= rng.lognormal(-(scatter**2) / 2, scatter, len(levels))
    return levels[sample] * rng.lognormal(-(jitter**2) / 2, jitter, len(times))


def _service(draw: Draws, name: str) -> dict[str, Any]:
    cpu = draw.one_of(0.25, 0.5, 1, 1, 1, 1, 2, 4)
    keys: dict[str, Any] = {
        "name": name,
        "cpu": cpu,
        "cpu_limit": cpu * draw.weighted({1: 0.8, 2: 0.15, 4: 0.05}),
        "cpu_per_request": draw.around(0.05, 1.0, 0.002, 2.0) * min(cpu, 1),
        "workers": draw.weighted({None: 0.85, 8: 0.1, 32: 0.05}),
        "idle_cpu": cpu * draw.weighted({0: 0.8, 0.04: 0.1, 0.12: 0.1}),
        "idle_memory": draw.between(0.1, 0.6),
        "busy_memory": draw.between(0.6, 1),
        "startup": draw.around(60, 0.8, 5, 7 * MINUTE),
        "drain": draw.one_of(0, 10, 10, 10, 30, 60),
        "balancer": draw.weighted({"shared": 0.8, "per-replica": 0.2}),
        "work_spread": draw.weighted({1: 0.6, 0: 0.1, 0.5: 0.2, 1.5: 0.1}),
        "burstiness": draw.weighted({1: 0.9, 3: 0.1}),
    }
    if draw.chance(0.15):
        keys["io_per_request"] = keys["cpu_per_request"] * draw.scale(0.5, 10)
        keys["workers"] = draw.one_of(8, 32, 64)
    if draw.chance(0.15):
        keys["warmup"] = {"duration": draw.scale(30, 8 * MINUTE), "slowdown": draw.scale(1.5, 4)}
    plain = Service.model_validate(keys)
    keys["slo"] = plain.service_time * (1 + draw.around(4, 0.9, 0.25, 60))
    keys["timeout"] = max(draw.weighted({10: 0.85, 30: 0.1, 60: 0.05}), 4 * keys["slo"])
    if draw.chance(0.1):
        keys["retries"] = {"count": draw.one_of(1, 2), "after": keys["slo"] * draw.scale(2, 10)}
    busy = draw.around(7, 1.2, 0.2, 120)  # replicas' worth of load
    mean = {"mean_rps": busy * plain.replica_rps}
    least = draw.weighted({0: 0.06, 1: 0.79, 2: 0.1, 3: 0.05})
    keys["replicas"] = {"min": least, "max": math.ceil(4 + busy * draw.one_of(3, 6, 12, 12))}
    if least and draw.chance(0.35):
        return keys | {"load": {"function": f"{__name__}:sampled_load"} | mean}
    idle = {} if least else {"idle_share": draw.between(0.2, 0.8)}
    schedule = {"schedule": _schedule(draw)} if draw.chance(0.5) else {}
    return keys | {"load": _pattern(draw) | mean | idle | schedule}


def _pattern(draw: Draws) -> dict[str, Any]:
    rise = draw.scale(30, 40 * MINUTE)
    return {
        "pattern": "constant",
        "daily_swing": draw.scale(1, 10),
        "peak_time": draw.between(0, DAY),
        "drift": draw.between(0.05, 0.6),
        "drift_time": draw.scale(20 * MINUTE, 12 * HOUR),
        "noise": draw.scale(0.015, 0.5),
        "bursts_per_day": draw.scale(0.5, 20) if draw.chance(0.6) else 0,
        "burst_height": draw.scale(0.3, 3),
        "burst_rise": rise,
        "burst_fall": rise * draw.scale(2, 10),
    }


def _schedule(draw: Draws) -> dict[str, Any]:
    """Jobs that come every hour or more often, and things that happen once a day."""
    periods = [MINUTE * draw.one_of(15, 20, 30, 30, 60, 60) for _ in range(draw.one_of(0, 1, 1, 2))]
    periods += [DAY] * draw.one_of(2, 6, 12, 24)
    events, height = [], draw.scale(0.2, 5)
    for every in periods:
        lasts = draw.scale(2 * MINUTE, min(0.4 * every, 4 * HOUR))
        event = {"every": every, "lasts": lasts, "height": height * draw.scale(0.3, 2)}
        event["at"] = draw.between(0, every) // MINUTE * MINUTE
        event["ramp"] = draw.scale(10, min(lasts, 20 * MINUTE))
        event["jitter"] = draw.weighted({0: 0.6, 30: 0.2, 2 * MINUTE: 0.2})
        events.append(event | {"days": draw.weighted({"all": 0.85, "weekdays": 0.15})})
    return {"events": events, "fails": draw.one_of(0, 0, 0.05, 0.2)}


def _relate(draw: Draws, services: list[dict[str, Any]]) -> None:
    """Each keeps its size, and takes its load from an earlier one."""
    rates = [service["load"]["mean_rps"] for service in services]
    for callee in reversed(range(1, len(services))):
        service, caller = services[callee], draw.one_of(0, *range(callee))
        calls = draw.scale(0.1, 2)
        services[caller].setdefault("calls", {})[service["name"]] = calls
        service["load"], service["replicas"]["min"] = None, max(service["replicas"]["min"], 1)
    loose = [service | {"slo": HOUR, "timeout": None, "retries": None} for service in services]
    offered = AutoscaleScenario.model_validate({"services": loose}).offered(
        [rates[0]] + [0.0] * (len(services) - 1)
    )
    for service, own, wanted, given in zip(services, loose, rates, offered, strict=True):
        service["cpu_per_request"] = own["cpu_per_request"] = min(
            service["cpu_per_request"] * wanted / given, 0.5
        )
    application = AutoscaleScenario.model_validate({"services": loose})
    fastest = application.with_callees(lambda service: service.service_time)
    slo = max(fastest) * draw.scale(1.5, 6)
    for service in services:
        service["slo"], service["timeout"] = slo, None
        if "retries" in service:
            service["retries"]["after"] = 4 * slo
