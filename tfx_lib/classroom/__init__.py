"""What an assignment's notebooks import. Those that were handed out rely on these paths."""
