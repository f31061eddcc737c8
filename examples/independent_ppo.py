"""Each service of the shop learns its own policy with PPO, through PettingZoo's parallel API."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import typer

import scaleenv
from scaleenv_agents import ReplicaPolicy, evaluate

SCENARIO, ENVS, ROLLOUT, GAMMA, LAMBDA = "autoscale/shop", 64, 30, 0.94, 0.9
GROUP = 4  # environments that play the same episodes, and are each other's baseline


class Learner:
    """One service's. It shares nothing with the others."""

    def __init__(self, env: Any, agent: str) -> None:
        spaces = env.observation_space(agent), env.action_space(agent)
        self.policy = ReplicaPolicy(*spaces, lambda _: 0.0, activation_fn=torch.nn.ReLU)
        self.rollout: list[Any] = []

    @torch.no_grad()
    def act(self, seen: Any) -> list[int]:
        self.last = torch.tensor(np.array(seen)), *self.policy(torch.tensor(np.array(seen)))
        return self.last[1].tolist()

    @torch.no_grad()
    def observe(self, rewards: Any, after: Any) -> None:
        """An episode is only ever cut short, so its last observation has a value too."""
        seen, actions, values, log_probs = self.last
        later = self.policy.predict_values(torch.tensor(np.array(after)))
        errors = torch.tensor(rewards) + (GAMMA * later - values)[:, 0]
        self.rollout.append((seen, actions, values[:, 0], log_probs, errors))

    def update(self, rate: float) -> None:
        seen, actions, values, before, errors = map(torch.cat, zip(*self.rollout, strict=True))
        self.rollout, self.policy.optimizer.param_groups[0]["lr"] = [], rate
        for step in reversed(range(ROLLOUT - 1)):
            errors.view(ROLLOUT, -1)[step] += GAMMA * LAMBDA * errors.view(ROLLOUT, -1)[step + 1]
        returns, groups = values + errors, errors.view(-1, GROUP)
        advantages = (groups - groups.mean(1, keepdim=True)).flatten()
        advantages /= advantages.std() + 1e-8
        for part in torch.randperm(len(seen)).chunk(4):
            judged: Any = self.policy.evaluate_actions(seen[part], actions[part])
            ratios, own = (judged[1] - before[part]).exp(), advantages[part]
            gain = torch.min(ratios * own, ratios.clip(0.8, 1.2) * own) + 0.015 * judged[2]
            loss = 0.5 * (judged[0][:, 0] - returns[part]).square() - gain
            self.policy.optimizer.zero_grad()
            loss.mean().backward()
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), 5)
            self.policy.optimizer.step()


def main(steps: int = 400_000, episodes: int = 100) -> None:
    torch.manual_seed(0)
    envs = [scaleenv.parallel_env(SCENARIO, episode="2h") for _ in range(ENVS)]
    seen = [env.reset(seed=number // GROUP)[0] for number, env in enumerate(envs)]
    learners = {agent: Learner(envs[0], agent) for agent in envs[0].agents}
    for update in range(updates := max(steps // (ENVS * ROLLOUT), 1)):
        for _ in range(ROLLOUT):
            acts = {agent: own.act([x[agent] for x in seen]) for agent, own in learners.items()}
            results = [env.step({a: acts[a][i] for a in acts}) for i, env in enumerate(envs)]
            seen = [result[0] for result in results]
            for agent, own in learners.items():
                own.observe([result[1][agent] for result in results], [x[agent] for x in seen])
        for own in learners.values():
            own.update(0.004 * (1 - update / updates))
        if not envs[0].agents:  # an episode is a whole number of rollouts
            seen = [env.reset()[0] for env in envs]

    def predict(observations: Any, **_: Any) -> tuple[Any, None]:
        parts = zip(learners.values(), np.split(observations, len(learners), axis=1), strict=True)
        return np.stack([own.policy.predict(x, deterministic=True)[0] for own, x in parts], 1), None

    team = SimpleNamespace(predict=predict, batched=True)
    frame = evaluate(SCENARIO, {"hpa": "hpa", "ippo": team}, episodes)
    print(frame.groupby("agent")[["cost_index", "late_pct"]].mean().round(3))


if __name__ == "__main__":
    typer.run(main)
