"""Study files, data sets and the bundled studies."""
