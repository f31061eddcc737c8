"""Apps, jobs and samples of machines for co-location, to the statistics of Tianchi 2018."""
