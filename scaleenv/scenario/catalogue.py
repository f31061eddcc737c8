"""Machine types, with AWS's on-demand prices in us-east-1 on 2026-07-20.

Sizes, prices and the overhead rule are as Karpenter's AWS provider has them.
"""

from typing import NamedTuple

MEBIBYTE = 2**20
SPOT_SHARE = 0.45  # of the on-demand price, unless a pool gives its own


class Machine(NamedTuple):
    cores: int
    gibibytes: int
    price: float  # dollars an hour
    pods: int
    gpus: int = 0
    gpu_model: str = ""


MACHINES = {
    "c5.large": Machine(2, 4, 0.085, 29),
    "c5.xlarge": Machine(4, 8, 0.17, 58),
    "c5.2xlarge": Machine(8, 16, 0.34, 58),
    "c5.4xlarge": Machine(16, 32, 0.68, 234),
    "m5.large": Machine(2, 8, 0.096, 29),
    "m5.xlarge": Machine(4, 16, 0.192, 58),
    "m5.2xlarge": Machine(8, 32, 0.384, 58),
    "m5.4xlarge": Machine(16, 64, 0.768, 234),
    "m5.8xlarge": Machine(32, 128, 1.536, 234),
    "r5.large": Machine(2, 16, 0.126, 29),
    "r5.xlarge": Machine(4, 32, 0.252, 58),
    "r5.2xlarge": Machine(8, 64, 0.504, 58),
    "r5.4xlarge": Machine(16, 128, 1.008, 234),
    "g4dn.xlarge": Machine(4, 16, 0.526, 29, 1, "T4"),
    "g4dn.12xlarge": Machine(48, 192, 3.912, 234, 4, "T4"),
    "g5.xlarge": Machine(4, 16, 1.006, 58, 1, "A10G"),
    "g6.xlarge": Machine(4, 16, 0.8048, 58, 1, "L4"),
    "p4d.24xlarge": Machine(96, 1152, 21.957642, 737, 8, "A100"),
}


def allocatable(cpu: int, memory: int, pods: int) -> tuple[int, int]:
    """What is left of millicores and bytes after the hypervisor, the kubelet and eviction."""
    # 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
    tiers = ((0, 1000, 600), (1000, 2000, 100), (2000, 4000, 50), (4000, cpu, 25))
    kept = sum(max(min(cpu, top) - bottom, 0) * rate for bottom, top, rate in tiers) // 10_000
    visible = memory * 925 // 1000 // MEBIBYTE
    return cpu - kept, (visible - (255 + 11 * pods) - 100) * MEBIBYTE
