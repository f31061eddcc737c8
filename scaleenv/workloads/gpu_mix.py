"""Pod classes with the statistics of Alibaba's 2023 GPU trace (Weng et al., USENIX ATC 2023)."""

from ..scenario.place import GeneratedPods
from ..scenario.pods import PodClass

# GPUs, the percentage of the GPU pods, equally likely CPU requests in cores, and GiB for each core.
_GPU_PODS = (
    (0.16, 1.5, (4.6,), 3.9),
    (0.23, 2.9, (3.5, 6.0), 5.5),
    (0.32, 5.6, (3.2, 6.0), 4.5),
    (0.47, 12.7, (7.5, 9.0, 11.5), 3.6),
    (0.57, 2.1, (3.6,), 2.2),
    (0.65, 3.6, (11.6,), 3.8),
    (0.81, 15.2, (3.2,), 1.8),
    (1, 55.35, (3.5, 8.0, 11.0, 11.5, 12.0, 12.5, 19.0), 3.7),
    (2, 0.23, (17.0,), 4.7),
    (4, 0.21, (37.0,), 4.4),
    (8, 0.62, (64.0, 88.0, 88.0), 4.1),
)
_CPU_PODS = ((8.0, 12.5, 13.0, 22.0, 32.0), 2.7)
# What pods that name a model ask for. The cluster has far fewer T4s than that.
_MODELS = {"T4": 0.55, "G2": 0.16, "P100": 0.14, "V100": 0.11, "G3": 0.04}


def generate_classes(mix: GeneratedPods) -> tuple[PodClass, ...]:
    rows: list[tuple[float, float, tuple[float, ...], float]] = [(0.0, mix.cpu_only, *_CPU_PODS)]
    for gpus, percent, sizes, gibibytes in _GPU_PODS:
        rows.append((gpus, percent / 100 * (1 - mix.cpu_only), sizes, gibibytes))
    return tuple(
        PodClass(
            name=f"{gpus:g} GPU {cores:g} CPU {model}".strip(),
            cpu=cores,
            memory=round(cores * gibibytes) * 2**30,
            gpus=gpus,
            gpu_models=(model,) if model else (),
            weight=weight * part * sizes.count(cores) / len(sizes),
        )
        for gpus, weight, sizes, gibibytes in rows
        for cores in dict.fromkeys(sizes)
        for model, part in _model_shares(mix.model_bound if 0 < gpus <= 1 else 0).items()
        if weight * part > 0
    )


def _model_shares(bound: float) -> dict[str, float]:
    return {"": 1 - bound} | {model: bound * share for model, share in _MODELS.items()}
