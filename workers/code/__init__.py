"""The workers that write programs and run them in the sandbox."""
