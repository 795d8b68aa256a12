"""Plans, events, and the state that they fold into. Nothing here does input or output."""
