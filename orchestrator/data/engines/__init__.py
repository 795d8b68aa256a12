"""Where a query runs: over the files of the workspace, or on a server."""
