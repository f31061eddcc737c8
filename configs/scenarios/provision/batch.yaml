base: provision/mixed-pools
description: One batch of 20 to 60 pending pods, of four classes
arrivals: {kind: batch, fewest: 20, most: 60, classes: 4}
