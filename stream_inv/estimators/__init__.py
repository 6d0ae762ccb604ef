"""The two papers' estimators, as pure mathematics."""
