"""Sessions as programs use them: live, recorded, exported and in batches."""
