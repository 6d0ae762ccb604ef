"""From windows of samples to the rows that the estimators observe."""
