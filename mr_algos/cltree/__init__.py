"""CLTree: clusters as rules, from a tree that tells real rows from evenly spread ones."""
