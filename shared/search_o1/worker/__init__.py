"""What the four workers share: claim a step, run it, commit it."""
