"""Each service of the shop learns its own policy with PPO, through PettingZoo's parallel API."""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
import typer
from torch.distributions import Categorical

import scaleenv
from scaleenv_agents import evaluate

SCENARIO, ENVS, ROLLOUT, GAMMA, LAMBDA = "autoscale/shop", 16, 32, 0.94, 0.9
GROUP = 4  # environments that play the same episodes, and are each other's baseline
HOLD = 5  # the action


class Networks(torch.nn.Module):
    """One for each agent, sharing no weight. They are stacked only to run at once."""

    def __init__(self, agents: int, *sizes: int) -> None:
        super().__init__()
        shapes = list(pairwise(sizes))
        self.weights = torch.nn.ParameterList(torch.randn(agents, i, o) / i**0.5 for i, o in shapes)
        self.biases = torch.nn.ParameterList(torch.zeros(agents, 1, o) for _, o in shapes)
        self.weights[-1].data *= 0.01

    def forward(self, seen: torch.Tensor) -> torch.Tensor:
        """From [agent, sample, feature]."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            seen = torch.baddbmm(bias, seen.relu() if layer else seen, weight)
        return seen

    @torch.no_grad()
    def predict(self, observation: Any, **_: Any) -> tuple[Any, None]:
        seen = torch.as_tensor(observation).reshape(len(observation), len(self.biases[0]), -1)
        return self(seen.transpose(0, 1)).argmax(2).T.numpy(), None


def by_agent(dictionaries: Any) -> torch.Tensor:
    return torch.tensor(np.array([[*own.values()] for own in dictionaries])).float().transpose(0, 1)


def main(steps: int = 600_000, episodes: int = 100) -> None:
    torch.manual_seed(0)
    envs = [scaleenv.parallel_env(SCENARIO) for _ in range(ENVS)]
    seen = by_agent(env.reset(seed=number // GROUP)[0] for number, env in enumerate(envs))
    agents, features = envs[0].possible_agents, seen.shape[2]
    actor = Networks(len(agents), features, 64, envs[0].action_space(agents[0]).n)
    actor.biases[-1].data -= 0.7 * (torch.arange(len(actor.biases[-1][0, 0])) - HOLD).abs()
    critic = Networks(len(agents), features, 64, 1)
    optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], eps=1e-5)

    for update in range(updates := max(steps // (ENVS * ROLLOUT), 1)):
        rollout: list[Any] = []
        with torch.no_grad():
            for _ in range(ROLLOUT):
                actions = (policy := Categorical(logits=actor(seen))).sample()
                orders = [dict(zip(agents, own, strict=True)) for own in actions.T.tolist()]
                after, rewards, *_ = zip(
                    *(e.step(o) for e, o in zip(envs, orders, strict=True)), strict=True
                )
                # An episode is only ever cut short, so its last observation has a value too.
                values, then = critic(seen)[..., 0], by_agent(after)
                errors = by_agent(rewards) + GAMMA * critic(then)[..., 0] - values
                goes_on = bool(envs[0].agents)
                rollout.append([seen, actions, policy.log_prob(actions), values, errors, goes_on])
                seen = then if goes_on else by_agent(env.reset()[0] for env in envs)
        for now, later in zip(rollout[-2::-1], rollout[::-1], strict=False):
            now[4] += GAMMA * LAMBDA * now[5] * later[4]
        shown, taken, before, values, advantages = (
            torch.cat([x[i] for x in rollout], 1) for i in range(5)
        )
        returns, grouped = values + advantages, advantages.view(len(agents), -1, GROUP)
        advantages = (grouped - grouped.mean(2, keepdim=True)).flatten(1)
        advantages /= advantages.std(1, keepdim=True) + 1e-8

        optimizer.param_groups[0]["lr"] = 0.003 * (1 - update / updates)
        for part in (part for _ in range(2) for part in torch.randperm(ENVS * ROLLOUT).chunk(2)):
            policy = Categorical(logits=actor(shown[:, part]))
            ratios = (policy.log_prob(taken[:, part]) - before[:, part]).exp()
            gains = torch.min(
                ratios * advantages[:, part], ratios.clip(0.8, 1.2) * advantages[:, part]
            )
            misses = torch.nn.functional.huber_loss(
                critic(shown[:, part])[..., 0], returns[:, part]
            )
            optimizer.zero_grad()
            (len(agents) * (misses - gains.mean() - 0.01 * policy.entropy().mean())).backward()
            optimizer.step()

    frame = evaluate(SCENARIO, {"hpa": "hpa", "ippo": actor}, episodes)
    print(frame.groupby("agent")[["cost_index", "late_pct"]].mean().round(3))


if __name__ == "__main__":
    typer.run(main)
