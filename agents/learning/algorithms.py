"""The algorithms that `--algo` names, and how settings become a model or a bare policy."""

import inspect
import warnings
from typing import Any

import sb3_contrib
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.utils import LinearSchedule, set_random_seed

from scaleenv import InputError
from scaleenv.errors import suggest
from scaleenv.plugins import import_callable

from ..core.settings import Settings
from .advantages import Advantages
from .entropy import EntropyFloor
from .factored import FactoredPPO
from .policies import POLICIES
from .replica_policy import MaskableReplicaPolicy, ReplicaPolicy


class _WithAdvantages:
    advantages = Advantages
    least_entropy = 0.0

    def _init_callback(self: Any, callback: Any, *given: Any, **named: Any) -> Any:
        own = [callback] if isinstance(callback, BaseCallback) else callback or []
        own = own if isinstance(own, list) else [ConvertCallback(own)]
        if self.least_entropy:
            own = [EntropyFloor(self.least_entropy, self.ent_coef), *own]
        return super()._init_callback([self.advantages(), *own], *given, **named)  # type: ignore[misc]


class GroupPPO(_WithAdvantages, sb3.PPO):
    """SB3's, for `make_vec_env`. It discounts by simulated time, and has a group baseline."""


class MaskableGroupPPO(_WithAdvantages, sb3_contrib.MaskablePPO):
    """The same, with masks."""


class _A2C(_WithAdvantages, sb3.A2C): ...


class _TRPO(_WithAdvantages, sb3_contrib.TRPO): ...


ALGORITHMS: dict[str, type[BaseAlgorithm]] = {
    "ppo": GroupPPO,
    "maskable-ppo": MaskableGroupPPO,
    "factored-ppo": FactoredPPO,
    "a2c": _A2C,
    "trpo": _TRPO,
    "dqn": sb3.DQN,
    "qrdqn": sb3_contrib.QRDQN,
    "sac": sb3.SAC,
    "td3": sb3.TD3,
    "ddpg": sb3.DDPG,
    "tqc": sb3_contrib.TQC,
}
CONTINUOUS = ("sac", "td3", "ddpg", "tqc")
_NOT_FACTORED = {"given", "named", "vf_coef", "clip_range_vf", "max_grad_norm", "target_kl"}
_ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU, "elu": torch.nn.ELU}


def find_algorithm(settings: Settings) -> Any:
    """A user's own algorithm is an SB3 class, or a function from the environment to a model."""
    return import_callable(settings.algo) if settings.is_own_code else _known(settings.algo)


def build_model(settings: Settings, env: Any, device: str = "cpu") -> BaseAlgorithm:
    maker = find_algorithm(settings)
    keywords = _keywords(settings)
    accepted = dict(inspect.signature(maker).parameters)
    if maker is FactoredPPO:
        accepted |= inspect.signature(sb3_contrib.MaskablePPO).parameters
        accepted = {key: accepted[key] for key in accepted.keys() - _NOT_FACTORED}
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    for key in () if takes_any else keywords.keys() - accepted.keys():
        raise InputError(
            f"hyperparameters.{key}: {settings.algo} has no such setting; {suggest(key, accepted)}"
        )
    keywords |= {
        k: v for k, v in (("seed", settings.seed), ("device", device)) if takes_any or k in accepted
    }
    set_random_seed(settings.seed)
    if env.num_envs != settings.envs:  # rounded up to whole applications, and not by the user
        warnings.filterwarnings("ignore", "You have specified a mini-batch size")
    try:
        if isinstance(maker, type):
            model = maker(_policy_type(settings, env.adapters[0].policy), env, **keywords)
        else:
            model = maker(env, **keywords)
    except (AssertionError, TypeError, ValueError) as error:  # how SB3 refuses a space or a setting
        raise InputError(f"algo {settings.algo}: {error}") from error
    if not isinstance(model, BaseAlgorithm):
        raise InputError(
            f"algo {settings.algo}: it returned {type(model).__name__}, not an SB3 model"
        )
    if isinstance(model, GroupPPO | MaskableGroupPPO) and settings.least_entropy:
        model.least_entropy = settings.least_entropy
    if isinstance(maker, type):
        _ignore_at_first(model.policy, env.adapters[0])
    return model


@torch.no_grad()
def _ignore_at_first(policy: BasePolicy, adapter: Any) -> None:
    """A weight that training never moves would act at random, once its feature is there."""
    columns = [adapter.layout.row.index(name) for name in adapter.unseen]
    for name, weights in policy.named_parameters() if columns else ():
        if name.endswith(".0.weight") and weights.shape[1] >= len(adapter.layout.row):
            weights[:, columns] = 0.0


def build_policy(settings: Settings, policy: str, spaces: tuple[Any, Any]) -> BasePolicy:
    """A known algorithm's network, without the buffers and imports that training needs."""
    keywords = _keywords(settings)
    architecture = keywords.get("policy_kwargs", {})
    if keywords.get("use_sde"):
        architecture["use_sde"] = True
    if settings.algo == "ddpg":
        architecture.setdefault("n_critics", 1)
    kind = _policy_type(settings, policy)
    kind = _known(settings.algo).policy_aliases.get(kind, kind)
    return kind(*spaces, lambda progress: 0.0, **architecture)


def _policy_type(settings: Settings, name: str) -> Any:
    """An SB3 policy's class, or its alias."""
    own: Any = (ReplicaPolicy, MaskableReplicaPolicy) if settings.wants_count else (name, name)
    algorithm, (plain, maskable) = find_algorithm(settings), POLICIES.get(name, own)
    if algorithm is FactoredPPO and not getattr(plain, "node_features", 0):
        raise InputError(f"algo {settings.algo}: is for the place and colocate tasks")
    if name in POLICIES and not issubclass(algorithm, OnPolicyAlgorithm):
        raise InputError("this task trains with maskable-ppo, ppo, a2c, trpo or your own")
    return maskable if issubclass(algorithm, sb3_contrib.MaskablePPO) else plain


def _known(algo: str) -> type[BaseAlgorithm]:
    if algo not in ALGORITHMS:
        raise InputError(
            f"algo {algo}: unknown; give module:factory, or {suggest(algo, ALGORITHMS)}"
        )
    return ALGORITHMS[algo]


def _keywords(settings: Settings) -> dict[str, Any]:
    """The hyperparameters, with what YAML can only spell turned into objects."""
    keywords = {key: _number_if_so(value) for key, value in settings.hyperparameters.items()}
    if isinstance(rate := keywords.get("learning_rate", 1.0), str | None):
        raise InputError(f"hyperparameters.learning_rate: should be a number, not {rate!r}")
    if settings.decay and "learning_rate" in keywords and not callable(rate):
        keywords["learning_rate"] = LinearSchedule(keywords["learning_rate"], 0.0, 1.0)
    if isinstance(keywords.get("policy_kwargs"), dict):
        architecture = keywords["policy_kwargs"] = dict(keywords["policy_kwargs"])
        if not isinstance(architecture.get("activation_fn", object), type):
            name = str(architecture["activation_fn"]).lower()
            if name not in _ACTIVATIONS:
                raise InputError(f"activation_fn {name!r}: {suggest(name, _ACTIVATIONS)}")
            architecture["activation_fn"] = _ACTIVATIONS[name]
    return keywords


def _number_if_so(value: Any) -> Any:
    """YAML 1.1 reads 3e-4 as text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value
