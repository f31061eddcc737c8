description: The PPO co-locator against every greedy rule
anchors: [first-fit-decreasing, marginal-score-tuned]
agents:
  [random, random-fit, random-fit-tuned, first-fit-decreasing-tuned, marginal-score,
   "marginal-score:sample=all", "marginal-score:score=true", "marginal-score:score=true:sample=all"]
train: {ppo: {}}
seeds: 1
groups:
  generated:
    scenarios: [colocate/small]
  tianchi:
    scenarios:
      - name: tianchi-e
        scenario: colocate/small
        set: {data: {tianchi: $DATA/tianchi-2018/semifinal, dataset: e}}
