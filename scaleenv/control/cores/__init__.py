"""Vertical control: rules that size pools of cores, after Katalyst and the VPA."""
