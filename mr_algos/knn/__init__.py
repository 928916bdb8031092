"""k nearest neighbours: the search, the vote, and a job for each plan."""
