# Without this, PySwarms writes a report.log into the current folder.
version: 1
