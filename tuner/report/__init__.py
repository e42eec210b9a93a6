"""A result as an HTML page, as charts and as Markdown."""
