"""Every figure on the model's page. Nothing here is trained on."""
