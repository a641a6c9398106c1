"""Sets a judge's recorded verdicts against a person's labels."""
