"""The competition's rules in the slowest and plainest form, and small worlds to try them on."""

from collections import Counter

import numpy as np

UNIT = 10**6


def flat(value):
    return "|".join([str(value)] * 98)


def write_world(folder, instances, limits=(), jobs=None, apps=None, machines=None):
    """Three machines of 10 cores, and apps A, B and C of 6, 3 and 1."""
    usual = [
        f"{app},{flat(cpu)},{flat(4)},10,0,0,0" for app, cpu in zip("ABC", (6, 3, 1), strict=True)
    ]
    tables = {
        "app_resources": apps or usual,
        "machine_resources": machines or [f"m{n},10,64,100,7,3,7" for n in (1, 2, 3)],
        "instance_deploy": instances,
        "app_interference": limits,
        "job_info": jobs,
    }
    folder.mkdir(exist_ok=True)
    for name, lines in tables.items():
        if lines is not None:
            (folder / f"{name}.csv").write_text("".join(f"{line}\n" for line in lines))
    return folder


def plain_score(data, plan):
    """None for a plan that breaks a rule."""
    where = dict(enumerate(data.homes.tolist()))
    held = {machine: [] for machine in range(-1, len(data.machines))}
    for instance, machine in where.items():
        held[machine].append(data.app_of[instance])
    for number in range(3):
        leaving = {}
        for _, instance, machine, _ in plan.moves[plan.moves["round"] == number].tolist():
            app = data.app_of[instance]
            if data.rules == "preliminary":
                held[where[instance]].remove(app)
            elif instance in leaving:
                return None
            else:
                leaving[instance] = where[instance]
            held[machine].append(app)
            where[instance] = machine
            if not _allowed(data, machine, held[machine], app):
                return None
        for instance, machine in leaving.items():
            held[machine].remove(data.app_of[instance])
    if held.pop(-1) or not _timely(data.jobs, plan.pieces):
        return None
    total = 0.0
    for machine, apps in held.items():
        load, own = (
            data.demand[apps, :2].sum(axis=0).repeat(15, axis=1),
            plan.pieces["machine"] == machine,
        )
        for task, _, start, count, _ in plan.pieces[own].tolist():
            span = load[:, start : start + data.jobs.minutes[task]]
            span += count * data.jobs.requests[task, :, None]
            if (span > data.capacity[machine, :2, None]).any():
                return None
        alpha = 10 if data.rules == "preliminary" else 1 + len(apps)
        over = np.maximum(load[0] / data.capacity[machine, 0] - 0.5, 0)
        total += (bool(apps) or own.any()) * np.mean(1 + alpha * (np.exp(over) - 1))
    return total


def _allowed(data, machine, apps, newcomer):
    counts = Counter(apps)
    for a, b, most in data.limits[(data.limits[:, :2] == newcomer).any(axis=1)].tolist():
        if counts[a] and counts[b] > most + (a == b):
            return False
    return (data.demand[apps].sum(axis=0) <= data.capacity[machine, :, None]).all()


def _timely(jobs, pieces):
    starts = [pieces["start"][pieces["task"] == task] for task in range(len(jobs))]
    return (
        np.array_equal(np.bincount(pieces["task"], pieces["count"], len(jobs)), jobs.counts)
        and all(
            own.max() + minutes <= 1470 for own, minutes in zip(starts, jobs.minutes, strict=True)
        )
        and all(starts[b].min() >= starts[a].max() + jobs.minutes[a] for a, b in jobs.edges)
    )
