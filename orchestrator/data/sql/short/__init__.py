"""The short SQL that a small model writes: plain names, and no joins for the usual shapes."""
