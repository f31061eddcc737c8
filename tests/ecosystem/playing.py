"""What a spawned process runs. It has to be in a module that the process can import."""


def play_on(env, agent, observation, steps):
    rewards = []
    for _ in range(steps):
        observation, reward, *_ = env.step(agent.predict(observation)[0])
        rewards.append(reward)
    return observation, rewards
