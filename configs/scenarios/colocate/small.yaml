task: colocate
description: 100 machines like Alibaba's, with instances to place and to move, and a few jobs
data: {machines: 100, large: 0.25, load: 0.45, occupied: 0.72, unplaced: 0.05, jobs: 0.02}
