"""The model beside the simulation. `PYTHONPATH=tests python -m model.agreement` prints both."""

import numpy as np
from model import simulation
from model.simulation import SERVICE_TIME, Outcome
from model.worlds import play, service, set_load, world


def _settled(batch, counts, service_time=SERVICE_TIME):
    last = {name: rows[-1, 0] for name, rows in play(batch, [counts] * 3).items()}
    wait = last["mean_ms"] - 1000 * service_time
    return Outcome(wait, last["p95_ms"], last["p99_ms"], last["late_pct"], last["dropped_pct"])


def steady(rps, replicas, balancer="shared", workers=1):
    return _settled(world(service(rps, replicas, balancer=balancer, cpu=workers)), replicas)


def chain(rps, front, back):
    callee = service(0, back, name="db")
    batch = world(service(rps, front, calls={"db": 1}), callee)
    return _settled(batch, [front, back], 2 * SERVICE_TIME)


def changing(rates, replicas, balancer="shared"):
    """The episode's metrics, which have no p99."""
    batch = world(service(0, replicas, balancer=balancer))
    set_load(batch, rates)
    log = play(batch, [replicas] * len(rates))
    wait = np.average(log["mean_ms"][:, 0], weights=rates) - 1000 * SERVICE_TIME
    metrics = batch.metrics(0)
    return Outcome(wait, metrics["p95_ms"], np.nan, metrics["late_pct"], metrics["dropped_pct"])


SURGE = [100] * 2 + [240] * 2 + [100] * 4
OVERLOAD = [100] * 2 + [400] * 4 + [100] * 4


def _rows():
    many = 3_000_000
    for case in [(160, 10), (180, 10), (190, 10), (16, 1), (160, 10, "per-replica")]:
        yield f"steady {case}", steady(*case), simulation.steady(*case, requests=many)
    yield "chain", chain(180, 10, 10), simulation.chain(180, 10, 10, requests=many)
    shapes = {"surge": SURGE, "overload": OVERLOAD}
    shapes |= {f"{rps} for 5 min": [rps] * 10 for rps in (196, 200)} | {"200 for 30 s": [200]}
    for name, rates in shapes.items():
        yield name, changing(rates, 10), simulation.changing(rates, 10, runs=60)
    case = (SURGE, 10, "per-replica")
    yield "surge, per-replica", changing(*case), simulation.changing(*case, runs=60)
    for name, durations in {
        "constant work": lambda rng, n: np.full(n, SERVICE_TIME),
        "work with a deviation of twice its mean": lambda rng, n: rng.gamma(0.25, 0.2, n),
    }.items():
        yield name, steady(180, 10), simulation.steady(180, 10, requests=many, durations=durations)

    rng = np.random.default_rng(0)
    times = simulation.arrivals(rng, [60], many / 180).repeat(3)
    taken = rng.exponential(SERVICE_TIME, len(times))
    yield "in threes", steady(180, 10), simulation.outcome(simulation.waits(times, taken, 10))
    times = simulation.arrivals(rng, [160], many / 160)
    taken = rng.exponential(SERVICE_TIME, len(times))
    measured = simulation.waits(times, taken, 10) + taken
    yield "own service time counted", steady(160, 10), simulation.outcome(measured - SERVICE_TIME)


if __name__ == "__main__":
    print("model / simulation:", ", ".join(Outcome._fields))
    for name, model, simulated in _rows():
        pairs = [f"{a:.4g} / {b:.4g}" for a, b in zip(model, simulated, strict=True)]
        print(f"{name:40}", *(f"{pair:20}" for pair in pairs))
