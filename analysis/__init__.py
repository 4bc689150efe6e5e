"""Tables, tests, figures and reports from stored results. Never trains."""
