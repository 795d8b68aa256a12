"""Carry a turn out: the loop, the Planner, and the execution of each step."""
