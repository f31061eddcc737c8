"""The files of Alibaba's 2018 Global Scheduling Algorithm Competition: data sets and plans."""
