"""U-Nets: recipes, training, prediction and their evaluation. Only the network code loads torch."""
