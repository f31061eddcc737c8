description: One policy trained on four autoscaling scenarios, and tested on loads and services unlike them
episodes: 50
anchors: [hpa, hpa-tuned]
agents: [pretrained]
train:
  ppo:
    # The training family. Train your own method on these alone, and add it with --agents.
    scenarios: [autoscale/diurnal, autoscale/bursty, autoscale/slow-start, autoscale/stabilized]
groups:
  unseen-loads:
    scenarios: [autoscale/flash-crowd, autoscale/cron-jobs, autoscale/office-hours]
  unseen-services:
    scenarios: [autoscale/jvm, autoscale/random-balancer, autoscale/retry-storm]
