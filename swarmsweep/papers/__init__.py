"""All that knows the two source papers: their studies, printed figures and conclusions."""
