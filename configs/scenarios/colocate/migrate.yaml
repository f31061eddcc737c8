task: colocate
description: 300 machines, two in five of them crowded with every instance; three rounds to spread out
data: {machines: 300, large: 0.6, load: 0.26, occupied: 0.4}
