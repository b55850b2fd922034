"""Landing indoors, on bare floor."""
