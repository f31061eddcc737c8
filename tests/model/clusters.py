"""One cluster at the model's own level, where a test says which pod goes where."""

import numpy as np

from scaleenv.control.placement.profile import Profile
from scaleenv.control.placement.scheduler import Scheduler
from scaleenv.control.placement.survey import CHOICE
from scaleenv.jit import kernel
from scaleenv.model import refusals
from scaleenv.model.binding import bind, empty, tightest_devices
from scaleenv.model.cluster import BINDING, build_cluster, resource_names
from scaleenv.scenario.nodes import NodeGroup
from scaleenv.scenario.pods import PodClass


@kernel
def _empty(cluster):
    empty(cluster, 0)


@kernel
def _bind(cluster, bindings, count):
    binding = bindings[0]
    if count > 0:
        devices = cluster.devices[0, binding.node]
        binding.devices = tightest_devices(devices, cluster.classes[binding.pod_class])
    bind(cluster, 0, binding.pod_class, binding.node, binding.devices, count, 0)


class Bench:
    """Nodes and pods are given as their keys, and are then known by their numbers."""

    def __init__(self, nodes, pods):
        self.nodes = [NodeGroup(**{"name": f"n{i}"} | keys) for i, keys in enumerate(nodes)]
        self.pods = [PodClass(**{"name": f"p{i}"} | keys) for i, keys in enumerate(pods)]
        self.cluster = build_cluster(self.nodes, self.pods, 1)
        self.resources = resource_names(self.nodes, self.pods)
        _empty(self.cluster)

    def bind(self, pod, node):
        binding = np.array([(pod, node, 0, 0)], BINDING)
        _bind(self.cluster, binding, 1)
        return binding

    def unbind(self, binding):
        _bind(self.cluster, binding, -1)

    def reasons(self, pod):
        return refusals.reasons(self.cluster, 0, pod, self.resources)

    def feasible(self, pod):
        return [not own for own in self.reasons(pod)]

    def scores(self, pod, profile, among=None):
        """The weighted totals of the nodes `among`, which are all by default."""
        choices = np.zeros(self.cluster.nodes.shape, CHOICE)
        choices["fits"] = True if among is None else among
        profile = profile if isinstance(profile, Profile) else Profile(**profile)
        scheduler = Scheduler([profile], self.cluster, self.resources)
        scheduler.decide(choices, [pod], [0], [0])
        return scheduler.sheet.totals[0, : choices["fits"].sum()].tolist()
