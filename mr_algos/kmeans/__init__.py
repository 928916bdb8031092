"""K-Means: seeding, iterations, the model, and their jobs."""
