"""Data sets, networks, the trainer and export. Nothing else imports torch."""
