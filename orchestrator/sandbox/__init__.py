"""Run programs so that they can read the workspace, write to the session, and do nothing else."""
