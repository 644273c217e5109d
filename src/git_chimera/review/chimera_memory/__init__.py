"""chimera-memory's claim locks and Merge X-Ray, built on predictions and the review."""
