# Only the search runs. `episodes` are the new scenarios of each generation.
search: {population: 32, generations: 40, episodes: 8, pods: null, nodes: null}
checkpoints: 4
validation_episodes: 96
