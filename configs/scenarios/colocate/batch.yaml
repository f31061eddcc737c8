task: colocate
description: 100 large machines, whose services leave valleys for a heavy day of job graphs
data: {machines: 100, large: 1, load: 0.23, occupied: 0.35, jobs: 0.05, tasks: large}
