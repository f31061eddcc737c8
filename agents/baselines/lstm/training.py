"""Training the LSTM on a scenario's training split. It takes seconds, so it is never resumed."""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.utils.tensorboard import SummaryWriter

from scaleenv import InputError, Scenario, load_scenario
from scaleenv.plugins import fingerprint
from scaleenv.scenario.autoscale import AutoscaleScenario

from ...core import runs
from ...core.determinism import lean_torch
from ...core.episodes import TRAINING_SEED, VALIDATION_SEED
from ...core.identity import cached
from ...core.settings import Settings, load_settings
from ...core.terminal import progress_bar, say
from .examples import Examples, collect, collect_second_days, errors_of
from .folders import ALGO, Trained, hyperparameters_of, read_trained, write_trained
from .network import Hyperparameters, NeedLstm, scale_of

_HUBER = 0.1  # relative errors past this count in a line, so that bursts do not drown the rest


def train_lstm(scenario: Scenario, folder: Path, settings: Settings, verbose: bool) -> None:
    if not isinstance(scenario, AutoscaleScenario):
        raise InputError(f"algo {ALGO}: is an autoscaler, and this is the {scenario.task} task")
    own, services = hyperparameters_of(settings, "hyperparameters"), len(scenario.services)
    seed = TRAINING_SEED + (settings.seed << 64)
    examples = collect(scenario, "train", seed, math.ceil(settings.envs / services), own.window)
    episodes = math.ceil(settings.validation_episodes / services)
    held_out = collect_second_days(scenario, "train", VALIDATION_SEED, episodes, own.window)
    with lean_torch(), torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        network = NeedLstm(own)
        run = runs.describe_run(scenario, settings, network, runs.Layout(), ["action"])
        runs.create_run(folder, run, scenario)
        with (
            SummaryWriter(str(folder / runs.TENSORBOARD)) as writer,
            progress_bar(f"training {ALGO}", settings.steps, verbose) as show,
        ):
            for steps in _learn(network, examples, own, settings):
                errors = errors_of(network, held_out)
                for name, error in errors.model_dump(exclude_none=True).items():
                    writer.add_scalar(f"forecast_error/{name}", error, steps)
                run = run.validated(latest := runs.Validation(steps=steps, score=errors.lstm), 1)
                if run.best is latest:
                    write_trained(folder, network, errors)
                runs.write_run(folder, run)
                show(steps)
    if verbose:
        say(f"{folder}: {read_trained(folder).errors.sentence()}")


def _learn(
    network: NeedLstm, examples: Examples, own: Hyperparameters, settings: Settings
) -> Iterator[int]:
    """Yields the number of examples seen, at each checkpoint."""
    windows, needed = torch.from_numpy(examples.windows), torch.from_numpy(examples.needed)
    optimizer = torch.optim.Adam(network.parameters(), own.learning_rate)
    updates = math.ceil(settings.steps / own.batch_size)
    for done in range(1, updates + 1):
        if settings.decay:
            optimizer.param_groups[0]["lr"] = own.learning_rate * (1 - (done - 1) / updates)
        picks = torch.randint(len(needed), (own.batch_size,))
        error = (network(windows[picks]) - needed[picks]) / scale_of(windows[picks])
        optimizer.zero_grad()
        torch.nn.functional.huber_loss(error, torch.zeros_like(error), delta=_HUBER).backward()
        optimizer.step()
        if done * settings.checkpoints // updates > (done - 1) * settings.checkpoints // updates:
            yield done * own.batch_size


def cached_lstm(scenario: AutoscaleScenario) -> Trained:
    """With the default settings, trained unless it is in the cache."""
    world = load_scenario(scenario, {"action": "replicas"})
    settings = load_settings(scenario, None, {"algo": ALGO})

    def trained() -> Trained:
        with TemporaryDirectory() as folder:
            train_lstm(world, Path(folder), settings, verbose=False)
            return read_trained(Path(folder))

    code = [*map(fingerprint, scenario.code())]
    return cached([world.identity(), settings.model_dump(), code], trained)
